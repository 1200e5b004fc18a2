// Units of time in nanoseconds, and the clocks.
#pragma once
#include <stdint.h>
#include <time.h>

#define MICROSECOND 1000LL
#define MILLISECOND 1000000LL
#define SECOND 1000000000LL
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

// The clock that BPF and perf stamp their records with.
static inline int64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

// Of a whole process; 0 if it is gone.
static inline int64_t cpu_time_ns(pid_t pid)
{
	struct timespec used = {};
	clockid_t clock;

	if (!clock_getcpuclockid(pid, &clock))
		clock_gettime(clock, &used);
	return used.tv_sec * SECOND + used.tv_nsec;
}
