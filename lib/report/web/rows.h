// Samples as the web UI gets them: in order, and few enough for a browser.
#pragma once
#include "model/profile.h"

#define MARKER_MINOR "[minor stacks]"

// One sample, or the sum of several.
typedef struct {
	Span span; // empty for a sample of one instant
	uint64_t weight;
	uint64_t waker; // the id of the thread that ended a wait, or 0
	uint32_t thread, stack;
	uint32_t waker_name, waker_stack;
	uint32_t kind; // the caller's own classification; rows of different kinds never merge
	uint32_t cpu;  // or CPU_UNKNOWN
	uint32_t count;
	uint32_t facts; // the caller's number for them, or 0 for none
} WebRow;

// Sorts by thread and time, and joins the parts of each wait. Loses nothing.
void rows_join(GArray *rows, const Dict *dict);

// Merges rows that are alike and near in time until at most limit are left. Returns the length of
// the slots of time that it used, or 0 if the rows fitted as they were. If a single slot is not
// enough, the lightest rows go under MARKER_MINOR in a thread for their service, and has_folded is
// set. The sum of each kind's weights stays the same.
int64_t rows_coarsen(GArray *rows, Dict *dict, Span window, size_t limit, bool *has_folded);
