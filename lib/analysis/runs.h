// IntroPerf's inference: a function that is on the stack at consecutive events, with the same
// callers, is taken to have been running between them.
#pragma once
#include "analysis/tree.h"

// Fills in the runs and latencies of the tree's nodes.
void runs_infer(Tree *tree);
