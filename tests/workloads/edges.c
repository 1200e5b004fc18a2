// Waits that cross the edges of windows. Each line of input starts the next step.
#include "truth.h"

#include <semaphore.h>
#include <signal.h>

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

FRAME static void doze_in_handler(int number)
{
	nap(3600000 * MS);
}

FRAME static void *take_signal_on_alternate_stack(void *unused)
{
	pthread_setname_np(pthread_self(), "signalled");
	sigaltstack(&(stack_t){ .ss_sp = malloc(65536), .ss_size = 65536 }, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = doze_in_handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	sem_init(&early, 0, 0);
	sem_init(&late, 0, 0);
	pthread_barrier_init(&both_hold_one, NULL, 2);
	pthread_create(&thread, NULL, wake_in_the_window, NULL);
	pthread_create(&thread, NULL, take_signal_on_alternate_stack, NULL);
	wait_for_go();
	sem_post(&early);
	pthread_create(&thread, NULL, deadlock, NULL);
	pthread_create(&thread, NULL, deadlock, locks);
	wait_for_go();
	return 0;
}
