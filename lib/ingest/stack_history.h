// Remembers where a thread has been, to tell which frames of its next stack are new calls.
#pragma once
#include "ingest/batch.h"

#define WAIT_SITES 4

// The stack that the thread had when it blocked at some pc and sp.
typedef struct {
	FramePositions *positions;
	FramePositions *other; // a second that it has had there, or NULL
	bool is_ambiguous;     // it has had more
} BlockedAt;

// Starts as zeroes.
typedef struct {
	FramePositions *last; // the positions of its last whole stack
	BlockedAt sites[WAIT_SITES];
	uint64_t idle_sp; // of the site where it waits for work, which is never forgotten
} StackHistory;

void stack_history_clear(StackHistory *history);

// Adds the thread's next stack. Returns how many of its user frames can still be the calls that the
// last one had; 0 if all can, or if that is unknown.
size_t stack_history_add(StackHistory *history, const UnwoundStack *unwound, bool has_blocked);

// Whether the thread has blocked since its last stack at a place that no stack has shown.
bool stack_history_misses_wait(StackHistory *history, const UnwoundStack *unwound);
