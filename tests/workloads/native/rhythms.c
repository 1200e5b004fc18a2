// Threads whose time is easy to get wrong. Each argument names one; they run together.
#include "../truth.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/prctl.h>

#define LENGTH_NS (3000 * MS)
// That of the tests' daemon.
#define SAMPLE_PERIOD_NS (1000 * MS / 199)

static int64_t end_ns;
static _Atomic pid_t migrant;

static bool is_running(void)
{
	return now_on(CLOCK_MONOTONIC) < end_ns;
}

FRAME static void migrate(void)
{
	while (is_running()) {
		burn(10 * MS);
		migrant = gettid();
		nap(10 * MS);
	}
}

FRAME static void move_migrant(void)
{
	int cpu = 0;

	while (is_running()) {
		cpu_set_t set = {};
		pid_t tid = atomic_exchange(&migrant, 0);
		cpu ^= !!tid;
		CPU_SET(cpu, &set);
		if (tid)
			sched_setaffinity(tid, sizeof(set), &set);
		nap(3 * MS);
	}
}

FRAME static void tiny_naps(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	while (is_running())
		nap(MS / 50);
}

FRAME static void many_tiny_naps(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	for (int i = 0; i < 100000; i++)
		nap(MS / 50);
}

static void *do_nothing(void *unused)
{
	return NULL;
}

FRAME static void churn(void)
{
	while (is_running()) {
		pthread_t thread;
		pthread_create(&thread, NULL, do_nothing, NULL);
		pthread_join(thread, NULL);
		nap(20 * MS);
	}
}

FRAME static void light_load(void)
{
	while (is_running()) {
		burn(2 * MS);
		nap(98 * MS);
	}
}

FRAME static void half_load(void)
{
	while (is_running()) {
		burn(25 * MS);
		nap(25 * MS);
	}
}

FRAME static void full_load(void)
{
	burn_on(CLOCK_MONOTONIC, LENGTH_NS);
}

// Ends just after a quota has held it back, so that its exit is not held back too.
FRAME static void load_under_quota(void)
{
	int64_t before_ns;

	burn_on(CLOCK_MONOTONIC, LENGTH_NS);
	do {
		before_ns = now_on(CLOCK_MONOTONIC);
		burn(MS);
	} while (now_on(CLOCK_MONOTONIC) - before_ns < 50 * MS);
}

// Its samples are not independent, so it needs more of them than the others.
FRAME static void in_step(void)
{
	while (now_on(CLOCK_MONOTONIC) < end_ns + 4 * LENGTH_NS) {
		int64_t ns = (now_on(CLOCK_MONOTONIC) / SAMPLE_PERIOD_NS + 1) * SAMPLE_PERIOD_NS;
		struct timespec next = { ns / (1000 * MS), ns % (1000 * MS) };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
		burn(SAMPLE_PERIOD_NS / 3);
	}
}

static void *run(void *name)
{
#define IF_NAMED(function)            \
	if (!strcmp(name, #function)) \
	MEASURE(function)

	IF_NAMED(migrate);
	IF_NAMED(move_migrant);
	IF_NAMED(tiny_naps);
	IF_NAMED(many_tiny_naps);
	IF_NAMED(churn);
	IF_NAMED(light_load);
	IF_NAMED(half_load);
	IF_NAMED(full_load);
	IF_NAMED(load_under_quota);
	IF_NAMED(in_step);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[argc];

	wait_for_go();
	end_ns = now_on(CLOCK_MONOTONIC) + LENGTH_NS;
	for (int i = 1; i < argc; i++)
		pthread_create(&threads[i], NULL, run, argv[i]);
	for (int i = 1; i < argc; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
