// Chunks have monotonic times, and people ask by the date.
#pragma once
#include <stdint.h>

// What turns a chunk's monotonic times into Unix time.
typedef struct {
	int64_t suspended_ns; // CLOCK_BOOTTIME - CLOCK_MONOTONIC
	int64_t boot_ns;      // CLOCK_REALTIME - CLOCK_BOOTTIME
} Clocks;

Clocks clocks_read(void);

// Unix time at the monotonic clock's 0.
static inline int64_t clocks_unix_ns(Clocks clocks)
{
	return clocks.suspended_ns + clocks.boot_ns;
}
