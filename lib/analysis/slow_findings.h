// Ranks only what unusually slow runs did, and others did not.
#pragma once
#include "analysis/finding.h"
#include "analysis/slow.h"
#include "model/query.h"

typedef enum {
	SLOW_RANKED,
	SLOW_NO_SUCH_FUNCTION,
	SLOW_TOO_FEW_RUNS, // to tell what is usual
	SLOW_ALL_USUAL,
	SLOW_ALL_LEFT_OUT,
	SLOW_WITHIN_NOISE,
} SlowOutcome;

typedef struct {
	SlowOutcome outcome;
	size_t unsure_count; // long runs that were left out as perhaps many calls
	size_t paused_count; // and since few samples fell in them
	Tree *tree;	     // that the ranking borrows, or NULL; caller frees
} SlowSearch;

// Of the query's function, or of all. It has findings only if the outcome is SLOW_RANKED.
Ranking *rank_slow_runs(const Tree *tree, const Query *query, size_t limit, SlowSearch *search);
