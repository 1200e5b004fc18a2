// Remembers where a thread has been, to tell which frames of its next stack are new calls.
#pragma once
#include "ingest/batch.h"

#define TRAIL_SITES 4

// The stack that the thread had when it blocked at some pc and sp.
typedef struct {
	Marks *marks;
	Marks *other;	   // a second that it has had there, or NULL
	bool is_ambiguous; // it has had more
} Site;

// Starts as zeroes.
typedef struct {
	Marks *last; // the marks of its last whole stack
	Site sites[TRAIL_SITES];
	uint64_t idle_sp; // of the site where it waits for work, which is never forgotten
} Trail;

void trail_clear(Trail *trail);

// Adds the thread's next stack. Returns how many of its user frames can still be the calls that the
// last one had; 0 if all can, or if that is unknown.
size_t trail_add(Trail *trail, const Trace *trace, bool has_blocked);

// Whether the thread has blocked since its last stack at a place that no stack has shown.
bool trail_misses_wait(Trail *trail, const Trace *trace);
