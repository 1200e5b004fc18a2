#include "analysis/rank_result.h"

#include "analysis/rank.h"
#include "analysis/rank_causes.h"

static Ranking *by_estimate(const Tree *tree, const Comparison *comparison, const Query *query,
			    size_t limit)
{
	int estimate = query->estimate == ESTIMATE_CONSERVATIVE ? CONSERVATIVE : AGGRESSIVE;
	g_autofree double *usual = comparison ? comparison_usual_latencies(comparison, estimate) :
						NULL;

	return rank_paths(tree, estimate, usual, limit);
}

static Ranking *against_baseline(RankResult *result, const Query *query, size_t limit)
{
	result->baseline = baseline_new(query, result->tree, USUAL_LEAST_CHANGE);
	const Comparison *comparison = result->baseline->comparison;

	if (!comparison)
		return ranking_new(result->tree);
	if (query->estimate)
		return by_estimate(result->tree, comparison, query, limit);
	comparison_keep_excess(comparison, AFTER);
	result->has_no_excess = !tree_node(result->tree, 0)->cost;
	return rank_by_cause(result->tree, query, limit);
}

static uint64_t whole_latency(const Tree *tree)
{
	uint64_t ns = 0;

	for (uint32_t at = tree_node(tree, 0)->first_child; at;
	     at = tree_node(tree, at)->next_sibling)
		ns += node_timing(tree_node(tree, at))->latency_ns[AGGRESSIVE];
	return ns;
}

RankResult *rank_result_new(const Profile *profile, const Query *query, size_t limit)
{
	RankResult *result = g_new0(RankResult, 1);
	const Tree *tree = result->tree = tree_to_rank(profile, query);

	result->latency_ns = whole_latency(tree);
	if (query->slow) {
		result->ranking = rank_slow_runs(tree, query, limit, &result->slow);
	} else if (query->baseline) {
		result->ranking = against_baseline(result, query, limit);
	} else if (query->estimate) {
		result->ranking = by_estimate(tree, NULL, query, limit);
	} else {
		result->ranking = rank_by_cause(tree, query, limit);
	}
	return result;
}

void rank_result_free(RankResult *result)
{
	ranking_free(result->ranking);
	g_clear_pointer(&result->slow.tree, tree_free);
	g_clear_pointer(&result->baseline, baseline_free);
	tree_free(result->tree);
	g_free(result);
}
