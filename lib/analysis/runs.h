// IntroPerf's inference: a function that is on the stack at consecutive events, with the same
// callers, is taken to have been running between them.
#pragma once
#include "analysis/tree.h"

// Visits every run: those inferred from samples, and those that rollups stored.
typedef void (*RunVisitor)(void *context, uint32_t node, const Run *run);
void runs_each(const Tree *tree, RunVisitor visit, void *context);
