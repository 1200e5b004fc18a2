// A pool whose jobs wait higher on the stack than it waits for them. It warms up, and then does
// jobs of which one stalls, and prints how long they took together.
#include "truth.h"

#include <poll.h>
#include <sys/syscall.h>

enum { WORKERS = 4, JOBS = 500, GAP_MS = 10, STALL_MS = 200 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static int given, taken;
static _Atomic int64_t total_ns;

FRAME static int take_job(void)
{
	pthread_mutex_lock(&lock);
	while (taken == given)
		pthread_cond_wait(&has_work, &lock);
	int job = taken++;
	pthread_mutex_unlock(&lock);
	return job;
}

FRAME static void retry(void)
{
	nap(STALL_MS * MS);
}

FRAME static void do_job(int job)
{
	static const struct timespec moment = { 0, MS };

	burn(MS);
	syscall(SYS_nanosleep, &moment, NULL);
	if (job == JOBS + JOBS / 2)
		retry();
}

static void *work(void *unused)
{
	for (;;) {
		int job = take_job();
		int64_t start = now_on(CLOCK_MONOTONIC);
		do_job(job);
		total_ns += job < JOBS ? 0 : now_on(CLOCK_MONOTONIC) - start;
	}
	return NULL;
}

static void give_jobs(void)
{
	for (int i = 0; i < JOBS; i++) {
		pthread_mutex_lock(&lock);
		given++;
		pthread_cond_signal(&has_work);
		pthread_mutex_unlock(&lock);
		poll(NULL, 0, GAP_MS);
	}
	poll(NULL, 0, STALL_MS);
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < WORKERS; i++)
		pthread_create(&thread, NULL, work, NULL);
	give_jobs();
	wait_for_go();
	give_jobs();
	printf("%" PRId64 "\n", (int64_t)total_ns);
	return 0;
}
