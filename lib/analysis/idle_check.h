// Waits that the idle rules may have wrong: hidden in the middle of work, or shown without any.
#pragma once
#include "analysis/tree.h"

typedef struct {
	uint32_t waiter;    // the deepest node of own code
	uint32_t operation; // above that: it returns, and does other work too
	uint32_t syscall;
	uint64_t ns; // 0 if there is no such wait
} HiddenStall;

// The place that holds the most time. Waits for children count only if those are not in the tree.
HiddenStall hidden_stall_find(const Tree *tree, bool has_children);

// Whether the threads of the finding of that rank spent nearly all their time there, in waits that
// a rule could hide. ranks is as rank_findings() filled it in.
bool threads_only_wait(const Tree *tree, const uint32_t *ranks, uint32_t rank);
