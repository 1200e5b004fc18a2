// What changed between a baseline and a profile, and whether that passes --fail-above.
#pragma once
#include "analysis/baseline.h"
#include "analysis/finding.h"

typedef enum {
	GATE_NONE, // not asked for, or nothing was compared
	GATE_PASSED,
	GATE_FAILED,
	GATE_INCOMPLETE,       // it cannot decide, since the totals lack a part
	GATE_DEPENDS_ON_SCALE, // nor here: it passes by the second and fails by totals
} Gate;

typedef struct {
	Tree *tree;
	Baseline *baseline;
	// The rest only if the baseline has a comparison.
	GArray *functions; // as comparison_functions() gives them
	Ranking *worse, *better;
	double growth; // the greatest real one, of a path or of all, over the baseline's total
	Gate gate;
} Diff;

// Borrows profile, and the query's baseline.
Diff *diff_new(const Profile *profile, const Query *query);
void diff_free(Diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)
