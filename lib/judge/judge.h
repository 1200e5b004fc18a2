// Decides from behaviour whether each wait holds up work. It runs at capture, where it sees the
// whole host and remembers the past, and its reasons are stored with the samples. So no selection
// or rollup changes them. docs/internals/waits.md has the method. For one thread only.
#pragma once
#include "model/evidence.h"
#include "model/profile.h"

typedef struct Judge Judge;

// is_command: all that is captured is one command, which somebody waits for.
Judge *judge_new(bool is_command);
void judge_free(Judge *judge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Judge, judge_free)

// Sets the reason of each sample that the evidence (WaitEvidence) is about, the other end of
// those that have no waker, and the memory limit of those that one held back. Adds samples for the
// tasks (TaskEvidence). Chunks must come in order.
void judge_chunk(Judge *judge, Profile *chunk, const GArray *evidence, GArray *tasks);
