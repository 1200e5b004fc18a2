// All that `dwell rank` finds: the ranking that the query asks for, and what to know beside it.
#pragma once
#include "analysis/baseline.h"
#include "analysis/slow_findings.h"

typedef struct {
	Tree *tree;
	Ranking *ranking;
	uint64_t latency_ns; // of all threads, aggressive
	SlowSearch slow;     // if the query asks for slow runs
	Baseline *baseline;  // NULL unless it has one
	bool has_no_excess;  // over that
} RankResult;

// Borrows profile.
RankResult *rank_result_new(const Profile *profile, const Query *query, size_t limit);
void rank_result_free(RankResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RankResult, rank_result_free)
