// The first stage: a thread that empties the kernel's buffers, sweeps, and puts all records in
// order of time. It waits for nothing but the next stage.
#pragma once
#include "base/queue.h"
#include "capture/event_meters.h"

typedef struct RingReader RingReader;

// Pushes arrays of records to out. Borrows programs and meters.
RingReader *ring_reader_start(Programs *programs, EventMeters *meters,
			      const CaptureOptions *options, Queue *out, GError **err);
// Ends a last chunk, and closes the queue.
void ring_reader_stop(RingReader *reader);

// Any thread may call the rest.

// Ends the current chunk with a sweep, and returns its end, or 0 if that took too long.
int64_t ring_reader_cut(RingReader *reader, int64_t timeout_ns);

// Chunks until then are not kept. Reading every process's files for the first time can take long.
void ring_reader_end_warm_up(RingReader *reader);

// Syscalls are counted from the next cut on, for as long as more have asked than have stopped.
void ring_reader_count_syscalls(RingReader *reader, bool start);
bool ring_reader_is_counting(RingReader *reader);
