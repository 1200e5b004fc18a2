// The runs that rollups hold, joined where one goes on from a rollup into the next, or into the
// detail after the last.
#pragma once
#include "analysis/runs.h"

typedef struct RunJoiner RunJoiner;

RunJoiner *run_joiner_new(const Tree *tree, RunVisitor visit, void *context);
// A RunVisitor for the runs that were inferred from detail.
void run_joiner_add(void *joiner, uint32_t node, const Run *run);
// Visits the stored runs and those that it held back, and frees it.
void run_joiner_finish(RunJoiner *joiner);
