// Threads that each spend their time in one known way. The argument is for how many seconds.
#include "truth.h"

#include <sched.h>

static int64_t length_ns, end_ns;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int is_running(void)
{
	return now_on(CLOCK_MONOTONIC) < end_ns;
}

FRAME static void long_sleeps(void)
{
	while (is_running())
		nap(300 * MS);
}

FRAME static void short_naps(void)
{
	for (int count = 0; is_running() || count < 2000; count++)
		nap(MS / 2);
}

FRAME static void hold_lock(void)
{
	while (is_running()) {
		pthread_mutex_lock(&lock);
		nap(40 * MS);
		pthread_mutex_unlock(&lock);
		nap(5 * MS);
	}
}

FRAME static void wait_for_lock(void)
{
	while (is_running()) {
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
		burn(MS);
	}
}

FRAME static void spin_left(void)
{
	burn_on(CLOCK_MONOTONIC, length_ns);
}

FRAME static void spin_right(void)
{
	burn_on(CLOCK_MONOTONIC, length_ns);
}

FRAME static void work_first(void)
{
	burn(length_ns / 10);
}

FRAME static void sleep_second(void)
{
	nap(length_ns / 2);
}

FRAME static void work_third(void)
{
	burn(length_ns / 20);
}

FRAME static void asleep_from_the_start(void)
{
	nap(3600000 * MS);
}

static void run_on_first_cpu(void)
{
	cpu_set_t first;

	CPU_ZERO(&first);
	CPU_SET(0, &first);
	sched_setaffinity(0, sizeof(first), &first);
}

static const char *const names[] = { "sleeper", "napper", "holder", "waiter",
				     "left",	"right",  "mixed" };
#define THREADS (sizeof(names) / sizeof(names[0]))

static void *run(void *name)
{
	pthread_setname_np(pthread_self(), name);
	if (name == names[0])
		MEASURE(long_sleeps);
	if (name == names[1])
		MEASURE(short_naps);
	if (name == names[2])
		MEASURE(hold_lock);
	if (name == names[3])
		MEASURE(wait_for_lock);
	if (name == names[4] || name == names[5])
		run_on_first_cpu();
	if (name == names[4])
		MEASURE(spin_left);
	if (name == names[5])
		MEASURE(spin_right);
	if (name == names[6]) {
		MEASURE(work_first);
		MEASURE(sleep_second);
		MEASURE(work_third);
	}
	return NULL;
}

static void *sleep_for_good(void *unused)
{
	pthread_setname_np(pthread_self(), "ancient");
	asleep_from_the_start();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS], ancient;

	pthread_create(&ancient, NULL, sleep_for_good, NULL);
	times_now(); // The first call is slow.
	wait_for_go();
	length_ns = strtoll(argv[1], NULL, 10) * 1000 * MS;
	end_ns = now_on(CLOCK_MONOTONIC) + length_ns;
	for (size_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, run, (void *)names[i]);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	wait_for_go();
	return 0;
}
