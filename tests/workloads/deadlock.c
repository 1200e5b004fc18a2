// Two threads that deadlock, one that queues behind them, and one that reads what never comes.
#include "truth.h"

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, orders;
static pthread_barrier_t all_locked;

FRAME static void *pay(void *unused)
{
	pthread_mutex_lock(&accounts);
	pthread_barrier_wait(&all_locked);
	pthread_mutex_lock(&orders);
	return NULL;
}

FRAME static void *refund(void *unused)
{
	pthread_mutex_lock(&orders);
	pthread_barrier_wait(&all_locked);
	pthread_mutex_lock(&accounts);
	return NULL;
}

FRAME static void *audit(void *unused)
{
	pthread_barrier_wait(&all_locked);
	pthread_mutex_lock(&accounts);
	return NULL;
}

static void start(void *(*job)(void *), const char *name)
{
	pthread_t thread;

	pthread_create(&thread, NULL, job, NULL);
	pthread_setname_np(thread, name);
}

int main(void)
{
	pthread_mutexattr_t robust;

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&orders, &robust);
	pthread_barrier_init(&all_locked, NULL, 4);
	start(pay, "pay");
	start(refund, "refund");
	start(audit, "audit");
	pthread_barrier_wait(&all_locked);
	wait_for_go();
	return 0;
}
