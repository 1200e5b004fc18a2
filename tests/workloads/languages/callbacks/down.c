#define _GNU_SOURCE 1
#include "../../truth.h"

void Down(int levels);

// Its frame is larger than what Go assumes of a stack that it did not make.
FRAME void call_down(int levels)
{
	volatile char room[20000];

	room[0] = 1;
	Down(levels);
	room[0]++;
}

FRAME void work_in_c(void)
{
	burn(200 * MS);
	nap(50 * MS);
}

FRAME static void *thread_main(void *unused)
{
	call_down(-1);
	return NULL;
}

void run_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
}
