// Remembers which file systems have left a worker blocked. For one thread only.
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct Stalls Stalls;

Stalls *stalls_new(void);
void stalls_free(Stalls *stalls);

// The device is left alone for seconds at first, and twice as long after each relapse.
void stalls_add(Stalls *stalls, uint64_t device);
// The monotonic time until which it is left alone, or 0 if that has passed.
int64_t stalls_until(const Stalls *stalls, uint64_t device);

// Closing a file can wait for its server, as under FUSE. This leaves that to a thread for each
// file system, so any thread may call it.
void close_later(int *fd);

#define auto_close_later __attribute__((cleanup(close_later), unused)) int
