// The first stage: a thread that empties the kernel's buffers, sweeps, and puts all records in
// order of time. It waits for nothing but the next stage.
#pragma once
#include "base/queue.h"
#include "capture/meters.h"

typedef struct Source Source;

// Pushes arrays of records to out. Borrows programs and meters.
Source *source_start(Programs *programs, EventMeters *meters, const CaptureOptions *options,
		     Queue *out, GError **err);
// Ends a last chunk, and closes the queue.
void source_stop(Source *source);

// Any thread may call the rest.

// Ends the current chunk with a sweep, and returns its end, or 0 if that took too long.
int64_t source_cut(Source *source, int64_t timeout_ns);

// Chunks until then are not kept. Reading every process's files for the first time can take long.
void source_end_warm_up(Source *source);

// Syscalls are counted from the next cut on, for as long as more have asked than have stopped.
void source_count_syscalls(Source *source, bool start);
bool source_is_counting(Source *source);
