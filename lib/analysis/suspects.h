// Waits that the idle rules hide although they lie in the middle of work.
#pragma once
#include "analysis/tree.h"

typedef struct {
	uint32_t waiter;    // the deepest node of own code
	uint32_t operation; // above that: it returns, and does other work too
	uint32_t syscall;
	uint64_t ns; // 0 if there is no such wait
} Suspect;

// The place that holds the most time. Waits for children count only if those are not in the tree.
Suspect suspect_find(const Tree *tree, bool has_children);
