// Puts an event's Python frames among its native ones.
#pragma once
#include "ingest/batch.h"
#include "ingest/stream.h"

// The code objects that the probe has read.
typedef struct Codes Codes;

Codes *codes_new(void);
void codes_free(Codes *codes);
void codes_add(Codes *codes, const struct code_record *record);

typedef struct {
	const Codes *codes;
	const struct event *event;
	const struct python_stack *stack; // NULL if the event has none
	size_t left;			  // frames not yet added
	bool is_cut;			  // its outermost frames are missing
} Splice;

Splice splice_begin(const Codes *codes, const struct event *event);

// Adds to trace, outermost first, the frames that are run by native frames at or above sp.
void splice_above(Splice *splice, uint64_t sp, Parts *parts);
