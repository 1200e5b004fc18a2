// Waits that cross the edges of windows. Each line of input starts the next step.
#include "truth.h"

#include <semaphore.h>

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t both_hold_one;
static sem_t early, late;

FRAME static void *deadlock(void *side)
{
	pthread_setname_np(pthread_self(), side ? "right" : "left");
	pthread_mutex_lock(&locks[!!side]);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&locks[!side]);
	return NULL;
}

FRAME static void *wake_in_the_window(void *unused)
{
	pthread_setname_np(pthread_self(), "waking");
	sem_wait(&early);
	while (sem_trywait(&late))
		burn(10 * MS);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	sem_init(&early, 0, 0);
	sem_init(&late, 0, 0);
	pthread_barrier_init(&both_hold_one, NULL, 2);
	pthread_create(&thread, NULL, wake_in_the_window, NULL);
	wait_for_go();
	sem_post(&early);
	pthread_create(&thread, NULL, deadlock, NULL);
	pthread_create(&thread, NULL, deadlock, locks);
	wait_for_go();
	return 0;
}
