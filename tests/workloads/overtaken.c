// Naps under a large frame, on one CPU with a real-time thread that often takes the CPU back before
// schedule() has returned.
#include "truth.h"

#include <sched.h>

static volatile int sink;

FRAME static void *interrupt(void *unused)
{
	if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }))
		abort();
	for (;;)
		nap(MS / 8);
	return NULL;
}

FRAME static void large_frame(void)
{
	volatile unsigned char locals[64 * 1024];

	locals[0] = 1;
	for (int i = 0; i < 100; i++)
		nap(25 * MS);
	sink = locals[0];
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, interrupt, NULL);
	MEASURE(large_frame);
}
