// The other side of a comparison, for rank and diff, and the scale on which the two are put.
#pragma once
#include "analysis/compare.h"
#include "model/query.h"

// Why this side's totals are too low.
typedef enum { SHORTFALL_NONE, SHORTFALL_UNFINISHED, SHORTFALL_GAPS } Shortfall;

typedef struct {
	Tree *tree;
	uint64_t total; // as it was recorded
	int64_t captured_ns[SIDES];
	Normalize normalize;
	double scale;		// what its costs are multiplied by; 0 if a side has no data
	Comparison *comparison; // NULL then
	// They are compared by the second only for want of evidence that both did the same work.
	bool may_need_totals;
	bool has_other_length;
	Shortfall shortfall; // only if they are compared by totals
} Baseline;

// The query's baseline beside after, which it borrows.
Baseline *baseline_new(const Query *query, Tree *after, LeastChange least);
void baseline_free(Baseline *baseline);
