// Puts an event's interpreted frames among its native ones.
#pragma once
#include "ingest/batch.h"
#include "runtime/code_objects.h"

typedef struct {
	const CodeObjects *codes;
	const struct identity *who;
	bool in_parents_memory;
	const struct heap_stack *stack; // NULL if the event has none
	size_t left;			// frames not yet added
	bool is_cut;			// its outermost frames are missing
	bool is_partial;		// any are, or so far lack a name
} Splice;

Splice splice_begin(const CodeObjects *codes, const struct event *event);

// For an interpreter that keeps nothing on the native stack: gives each group of its frames, in the
// event, the place of a native frame in its loop. builder has that many native frames.
void splice_place(Splice *splice, const StackBuilder *builder, size_t count, bool is_whole);

// Adds the frame's function, and those that are inlined there.
void splice_add(Splice *splice, RuntimeId runtime, const struct heap_frame *frame,
		StackBuilder *builder);

// For a stack that lacks its outer part, native or interpreted: adds the interpreted frames that
// lie beyond the native ones, and returns how many of those to show. sps are theirs, leaf first.
size_t splice_cut(Splice *splice, const uint64_t *sps, size_t count, StackBuilder *builder);

// Adds, outermost first, the frames that are run by native frames at or above sp.
void splice_above(Splice *splice, uint64_t sp, StackBuilder *builder);
