// Threads that wait for ever: one for another's end, several on futexes that are shared and placed
// as pthread_join's is, a crowd on a mutex each, and behind those two in a deadlock.
#include "truth.h"

#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define CROWD 100
#define FUTEX_WAIT 0 // musl-gcc has no kernel headers

// The word that each waits on is 16 bytes into a line of 64.
static struct {
	struct {
		char before[16];
		uint32_t it;
	} word __attribute__((aligned(64)));
	struct {
		char before[8];
		pthread_rwlock_t it;
	} rwlock __attribute__((aligned(64)));
	struct {
		char before[16];
		pthread_mutex_t it;
	} mutex __attribute__((aligned(64)));
	struct {
		char before[16];
		sem_t it;
	} semaphore __attribute__((aligned(64)));
} * shared;

static pthread_mutex_t held[CROWD], pair[2];
static pthread_barrier_t both_locked;

FRAME static void *on_word(void *unused)
{
	syscall(SYS_futex, &shared->word.it, FUTEX_WAIT, shared->word.it, NULL, NULL, 0);
	return NULL;
}

FRAME static void *on_rwlock(void *unused)
{
	pthread_rwlock_rdlock(&shared->rwlock.it);
	return NULL;
}

FRAME static void *on_semaphore(void *unused)
{
	sem_wait(&shared->semaphore.it);
	return NULL;
}

FRAME static void *on_mutex(void *mutex)
{
	pthread_mutex_lock(mutex);
	return NULL;
}

FRAME static void *on_thread(void *thread)
{
	pthread_join(*(pthread_t *)thread, NULL);
	return NULL;
}

FRAME static void *cross(void *first)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_locked);
	pthread_mutex_lock(first == pair ? pair + 1 : pair);
	return NULL;
}

static pthread_t start(void *(*job)(void *), void *argument, const char *name)
{
	pthread_t thread;

	pthread_create(&thread, NULL, job, argument);
	pthread_setname_np(thread, name);
	return thread;
}

static void share_and_take(void)
{
	pthread_rwlockattr_t rwlock;
	pthread_mutexattr_t mutex;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	shared->word.it = 1000;
	pthread_rwlockattr_init(&rwlock);
	pthread_rwlockattr_setpshared(&rwlock, PTHREAD_PROCESS_SHARED);
	pthread_rwlock_init(&shared->rwlock.it, &rwlock);
	pthread_rwlock_wrlock(&shared->rwlock.it);
	pthread_mutexattr_init(&mutex);
	pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&shared->mutex.it, &mutex);
	pthread_mutex_lock(&shared->mutex.it);
	sem_init(&shared->semaphore.it, 1, 0);
}

int main(int argc, char **argv)
{
	share_and_take();
	pthread_t first = start(on_word, NULL, "word");
	start(on_rwlock, NULL, "rwlock");
	start(on_semaphore, NULL, "semaphore");
	start(on_mutex, &shared->mutex.it, "mutex");
	start(on_thread, &first, "join");
	for (int i = 0; argc > 1 && i < CROWD; i++) {
		pthread_mutex_lock(&held[i]);
		start(on_mutex, &held[i], "crowd");
	}
	pthread_barrier_init(&both_locked, NULL, 2);
	start(cross, pair, "cross");
	start(cross, pair + 1, "cross");
	wait_for_go();
	return 0;
}
