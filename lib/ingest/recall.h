// Knows a stack again by the few words that decided its frames, which is much quicker than
// unwinding it. Threads come to the same syscalls by the same ways again and again.
#pragma once
#include "ingest/space.h"
#include "ingest/trace.h"

typedef struct Recall Recall;

Recall *recall_new(void);
void recall_free(Recall *recall);
// Lets go of all its stacks, and so of their binaries.
void recall_forget(Recall *recall);

// Sets the trace's user frames and marks, if it knows them.
bool recall_find(const Recall *recall, const Space *space, const Snapshot *snapshot, Trace *trace);
// Those frames must be a complete walk's, and depend on nothing but the space and the clues.
void recall_add(Recall *recall, const Space *space, const Snapshot *snapshot, const Clues *clues,
		const Trace *trace);
