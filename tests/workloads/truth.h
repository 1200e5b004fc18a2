// Lets a workload measure itself with the kernel's own clocks, and print that as JSON lines.
#pragma once
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000LL

// Keeps a function whole, under its own name, and on the stack while its callees run.
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define INLINE static inline __attribute__((always_inline))

typedef struct {
	int64_t wall_ns, cpu_ns, runnable_ns;
} Times;

static inline int64_t now_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

// The second field of schedstat is the time spent waiting for a CPU.
static inline Times times_now(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	char line[100];

	if (!file || !fgets(line, sizeof(line), file))
		abort();
	fclose(file);
	return (Times){ now_on(CLOCK_MONOTONIC), now_on(CLOCK_THREAD_CPUTIME_ID),
			strtoll(strchr(line, ' '), NULL, 10) };
}

static inline void print_truth(const char *function, Times start)
{
	Times end = times_now();

	printf("{\"function\": \"%s\", \"tid\": %d, \"wall_ns\": %" PRId64 ", \"cpu_ns\": %" PRId64
	       ", \"runnable_ns\": %" PRId64 "}\n",
	       function, gettid(), end.wall_ns - start.wall_ns, end.cpu_ns - start.cpu_ns,
	       end.runnable_ns - start.runnable_ns);
	fflush(stdout);
}

#define MEASURE(function, ...)                 \
	do {                                   \
		Times start = times_now();     \
		function(__VA_ARGS__);         \
		print_truth(#function, start); \
	} while (0)

// A guest's clock counts a nop like any instruction, but its emulator has nothing to do for one.
INLINE void burn_on(clockid_t clock, int64_t ns)
{
	for (int64_t end = now_on(clock) + ns; now_on(clock) < end;)
		for (int i = 0; i < 1000; i++)
			__asm__ volatile(".rept 120; nop; .endr");
}

// Uses that much CPU time.
INLINE void burn(int64_t ns)
{
	burn_on(CLOCK_THREAD_CPUTIME_ID, ns);
}

INLINE void nap(int64_t ns)
{
	struct timespec length = { ns / (1000 * MS), ns % (1000 * MS) };

	nanosleep(&length, NULL);
}

// Says "ready", and waits for a line or the end of its input.
static inline void wait_for_go(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
}
