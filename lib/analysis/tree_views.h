// Other ways to look at a tree: upside down, only its costliest nodes, or flat by function.
#pragma once
#include "analysis/tree.h"

// Under each process, the functions that have cost of their own; under each of those, its
// callers. Every node holds the figures of that first function when so called. It has no samples,
// and its nodes are not linked to their children until it is pruned.
Tree *tree_invert(const Tree *tree);

// Links only the costliest nodes, each among its siblings by cost. Returns how many are left out.
size_t tree_prune(Tree *tree, size_t limit);

typedef struct {
	uint32_t frame; // at the line that costs most itself
	uint64_t own, total, heaviest;
	uint64_t own_by_state[STATE_COUNT];
} FunctionCost;

// By own cost.
GArray *tree_functions(const Tree *tree);
