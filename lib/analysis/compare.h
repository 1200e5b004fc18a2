// Two trees side by side. Functions are matched by name, so that two builds compare.
#pragma once
#include "analysis/tree.h"

enum { BEFORE, AFTER, SIDES };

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

// Borrows both. The costs before are multiplied by scale.
Comparison *comparison_new(Tree *before, Tree *after, double scale);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

Change comparison_total(const Comparison *comparison);
// Whether it is more than sampling, and more than two runs of a program differ anyway.
bool comparison_is_real(const Comparison *comparison, Change change);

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
