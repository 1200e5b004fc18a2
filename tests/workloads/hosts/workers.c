// Workers without sockets. With "pool" they queue for two connections, and with "spare" they wait
// for jobs that seldom come. Both use one condition variable in the same way.
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) static

enum { WORKERS = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static volatile int available, done;

FUNCTION void take(void)
{
	pthread_mutex_lock(&lock);
	while (!available)
		pthread_cond_wait(&changed, &lock);
	available--;
	pthread_mutex_unlock(&lock);
}

FUNCTION void give(void)
{
	pthread_mutex_lock(&lock);
	available++;
	pthread_cond_signal(&changed);
	pthread_mutex_unlock(&lock);
}

FUNCTION void run_query(void)
{
	usleep(50000);
	done++;
}

FUNCTION void *work(void *uses_pool)
{
	for (;;) {
		take();
		if (!uses_pool)
			continue;
		run_query();
		give();
		usleep(1000);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	char *uses_pool = strstr(argv[1], "pool");
	pthread_t worker;

	available = uses_pool ? 2 : 0;
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&worker, NULL, work, uses_pool);
	for (;;) {
		usleep(300000);
		if (!uses_pool)
			give();
	}
}
