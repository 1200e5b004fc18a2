// Waits that the idle rules may have wrong: hidden in the middle of work, or shown without any.
#pragma once
#include "analysis/finding.h"
#include "model/query.h"

typedef struct {
	uint32_t waiter;    // the deepest node of own code
	uint32_t operation; // above that: it returns, and does other work too
	uint32_t syscall;
	uint64_t ns; // 0 if there is no such wait
} HiddenStall;

// The place that holds the most time, if that is much beside what is shown.
HiddenStall hidden_stall_find(const Tree *tree, const Query *query);

// Whether, in a ranking of a whole host, the first finding's threads spent nearly all their time
// there, in waits that a rule could hide.
bool first_finding_only_waits(const Ranking *ranking, const Query *query);
