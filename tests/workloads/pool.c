// Many idle threads that tick, beside one request loop that loses time on a lock.
#include "truth.h"

#define POOL_THREADS 200

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

FRAME static void *wait_for_jobs(void *unused)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	for (;;) {
		int64_t until = now_on(CLOCK_REALTIME) + 400 * MS;
		pthread_cond_timedwait(&never, &mutex,
				       &(struct timespec){ until / (1000 * MS),
							   until % (1000 * MS) });
	}
	return NULL;
}

// Parked while it holds the lock, so that only the other thread's wait is not idle.
FRAME static void *compact_table(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&table_lock);
		select(0, NULL, NULL, NULL, &(struct timeval){ 0, 50000 });
		pthread_mutex_unlock(&table_lock);
		select(0, NULL, NULL, NULL, &(struct timeval){ 0, 5000 });
	}
	return NULL;
}

FRAME static void update_table(void)
{
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
}

FRAME static void handle_request(void)
{
	burn(2 * MS);
	update_table();
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < POOL_THREADS; i++) {
		pthread_create(&thread, NULL, wait_for_jobs, NULL);
		nap(2 * MS);
	}
	pthread_create(&thread, NULL, compact_table, NULL);
	puts("ready");
	fflush(stdout);
	for (;;)
		handle_request();
}
