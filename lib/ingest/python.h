// Puts an event's Python frames among its native ones.
#pragma once
#include "ingest/batch.h"
#include "records/stream.h"

// The code objects that the probe has read.
typedef struct Codes Codes;

Codes *codes_new(void);
void codes_free(Codes *codes);
void codes_add(Codes *codes, const struct code_record *record);

// Puts frames from several interpreters in the order of their calls. Others stay as they are.
void python_stack_order(struct python_stack *stack);

typedef struct {
	const Codes *codes;
	const struct event *event;
	const struct python_stack *stack; // NULL if the event has none
	size_t left;			  // frames not yet added
	bool is_cut;			  // its outermost frames are missing
	bool is_partial;		  // any are, or so far lack a name
} Splice;

Splice splice_begin(const Codes *codes, const struct event *event);

// For a stack that lacks its outer part, native or Python: adds the Python frames that lie beyond
// the native ones, and returns how many of those to show. sps are theirs, leaf first.
size_t splice_cut(Splice *splice, const uint64_t *sps, size_t count, Parts *parts);

// Adds to unwound stack, outermost first, the frames that are run by native frames at or above sp.
void splice_above(Splice *splice, uint64_t sp, Parts *parts);
