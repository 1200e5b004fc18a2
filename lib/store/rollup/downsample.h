// Lets a few weighted items stand for many, without bias.
#pragma once
#include "base/intern.h"

typedef struct {
	uint32_t id, group;
	uint32_t order; // the sum of any range of it stays nearly right
	uint64_t weight, count;
	double variance;
} Item;

// Leaves about so many items, and at least one of each group. Each group keeps its exact weight and
// count, and its heavy items keep theirs. Items without weight are dropped.
void downsample(GArray *items, size_t wanted);
