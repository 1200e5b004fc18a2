#include "analysis/diff.h"

#include "analysis/rank.h"

#define MAX_PATHS 20

static double real_growth(const Comparison *comparison)
{
	Change all = comparison_total(comparison);

	return comparison_judge(comparison, all) == CHANGE_REAL ?
		       change_amount(all) / MAX(all.cost[BEFORE], 1) :
		       0;
}

static double find_growth(const Comparison *comparison, const Finding *worst)
{
	double before = MAX(comparison_total(comparison).cost[BEFORE], 1);

	return MAX(worst ? (double)worst->cost / before : 0, real_growth(comparison));
}

// Whoever sets a limit of 5% says that 7% is no difference to pass over.
static LeastChange find_least(const Query *query)
{
	double limit = query->fail_above > 0 ? query->fail_above : 1;

	return (LeastChange){ MIN(USUAL_LEAST_CHANGE.of_itself, limit),
			      MIN(USUAL_LEAST_CHANGE.of_total, limit) };
}

// What the gate says if the comparison finds no growth above the limit.
static Gate gate_without_growth(const Diff *diff, const Query *query)
{
	if (query->fail_above < 0)
		return GATE_NONE;
	if (diff->baseline->shortfall)
		return GATE_INCOMPLETE;
	if (!diff->baseline->may_need_totals)
		return GATE_PASSED;
	g_autoptr(Comparison) totals = comparison_new(diff->baseline->tree, diff->tree, 1,
						      find_least(query));
	return real_growth(totals) > query->fail_above ? GATE_DEPENDS_ON_SCALE : GATE_PASSED;
}

Diff *diff_new(const Profile *profile, const Query *query)
{
	Diff *diff = g_new0(Diff, 1);

	diff->tree = tree_new(profile, query->metric, query->idle);
	diff->baseline = baseline_new(query, diff->tree, find_least(query));
	const Comparison *comparison = diff->baseline->comparison;
	if (!comparison)
		return diff;
	// These two need the trees' whole costs.
	diff->gate = gate_without_growth(diff, query);
	diff->functions = comparison_functions(comparison);

	comparison_keep_excess(comparison, AFTER);
	comparison_keep_excess(comparison, BEFORE);
	diff->worse = rank_findings(diff->tree, MAX_PATHS);
	diff->better = rank_findings(diff->baseline->tree, MAX_PATHS);
	diff->growth = find_growth(comparison, ranking_get(diff->worse, 1));
	if (diff->gate && diff->growth > query->fail_above)
		diff->gate = GATE_FAILED;
	return diff;
}

void diff_free(Diff *diff)
{
	g_clear_pointer(&diff->worse, ranking_free);
	g_clear_pointer(&diff->better, ranking_free);
	g_clear_pointer(&diff->functions, g_array_unref);
	baseline_free(diff->baseline);
	tree_free(diff->tree);
	g_free(diff);
}
