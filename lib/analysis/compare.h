// Two trees side by side. function_match.h says which functions match.
#pragma once
#include "analysis/function_match.h"
#include "analysis/tree.h"

// On the scale of the side after.
typedef struct {
	double cost[SIDES];
	double variance; // of their difference
} Change;

static inline double change_amount(Change change)
{
	return change.cost[AFTER] - change.cost[BEFORE];
}

typedef struct Comparison Comparison;

// A change counts only from these shares of the smaller side, and of the smaller total.
typedef struct {
	double of_itself, of_total;
} LeastChange;

#define USUAL_LEAST_CHANGE ((LeastChange){ MIN_CHANGE_OF_ITSELF, MIN_CHANGE_OF_TOTAL })

// Borrows both. The costs before are multiplied by scale.
Comparison *comparison_new(Tree *before, Tree *after, double scale, LeastChange least);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

Change comparison_total(const Comparison *comparison);
LeastChange comparison_least(const Comparison *comparison);

// The most that sampling alone can be expected to make of it.
double change_noise(Change change);

// The first reason why a change does not count: it is within noise, or under a least share.
typedef enum { CHANGE_REAL, CHANGE_NOISE, CHANGE_SMALL, CHANGE_MINOR } Significance;

Significance comparison_judge(const Comparison *comparison, Change change);

// A calling context that either side has. The first is the root, and a parent comes before its
// children.
typedef struct {
	uint32_t parent;
	// Borrowed. "" for the root, and for a process if each side has only one.
	const char *name;
	Change own, total;
} ContextChange;

const GArray *comparison_contexts(const Comparison *comparison);
// The name that contexts have for that side's frame. Borrowed.
const char *comparison_name(const Comparison *comparison, int side, uint32_t frame);

typedef struct {
	int side;	// whose dictionary has the frame
	uint32_t frame; // at its costliest line
	Change own, total;
} FunctionChange;

// Greatest change of own cost first.
GArray *comparison_functions(const Comparison *comparison);

// Replaces the costs in that side's tree with what it really has more than the other.
void comparison_keep_excess(const Comparison *comparison, int side);

// For each node after, its own latency before. Caller frees.
double *comparison_usual_latencies(const Comparison *comparison, int estimate);
