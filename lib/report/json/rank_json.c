#include "report/json/builders.h"

#define MAX_UNCLEAR 10

static json_t *unclear_json(const Ranking *ranking)
{
	json_t *list = json_array();

	for (guint i = 0; i < MIN(ranking->unclear->len, MAX_UNCLEAR); i++)
		json_array_append_new(
			list, finding_json(ranking, &g_array_index(ranking->unclear, Finding, i)));
	return list;
}

static void note_slow_runs(Profile *profile, const Query *query, const SlowSearch *slow)
{
	if (slow->unsure_count)
		profile_note(
			profile,
			"%zu long run%s left out as perhaps many short calls: the thread kept waiting at a place that no stack had shown yet. `dwell zoom` times each call.",
			slow->unsure_count, slow->unsure_count == 1 ? " is" : "s are");
	if (slow->paused_count)
		profile_note(
			profile,
			"%zu long run%s left out, since few samples fell in that time: the machine itself may have been paused, or a rollup has dropped them.",
			slow->paused_count, slow->paused_count == 1 ? " is" : "s are");
	if (slow->outcome == SLOW_NO_SUCH_FUNCTION)
		profile_note(profile,
			     "No function like %.200s was seen; `dwell top` lists those that were.",
			     query->function);
	if (slow->outcome == SLOW_TOO_FEW_RUNS)
		profile_note(
			profile,
			"Too few runs were seen to tell slow ones from usual ones. `dwell rank` shows what cost most, and `dwell stuck` what has not returned.");
	if (slow->outcome == SLOW_ALL_USUAL)
		profile_note(profile, "No run took much longer than is usual for its function.%s",
			     query->function ?
				     "" :
				     " For stalls under 50 ms, name one with --function.");
	if (slow->outcome == SLOW_WITHIN_NOISE)
		profile_note(
			profile,
			"What the longest runs did is within sampling noise. To see it, name a function with --function.");
}

static void note_no_excess(const json_t *report, const Comparison *comparison, Profile *profile)
{
	double growth = change_amount(comparison_total(comparison));
	g_autofree char *verdict = total_change_text(report, comparison);

	profile_note(profile, "No path costs enough more than in the baseline to count.");
	if (growth >= 1)
		profile_note(profile, "The total grew by %s. %s",
			     cost_text(report, (int64_t)growth).s, verdict);
}

void rank_add(json_t *report, Profile *profile, const Query *query, const RankResult *result)
{
	if (query->slow)
		note_slow_runs(profile, query, &result->slow);
	if (result->baseline) {
		baseline_add(report, profile, result->baseline);
		if (result->has_no_excess)
			note_no_excess(report, result->baseline->comparison, profile);
	}
	// An import without waits has no wall time but the latency of its threads.
	if (query->estimate && !profile_offers(profile, METRIC_WALL))
		json_object_set_new(report, "total", json_count(result->latency_ns));
	json_object_set_new(report, "estimate", json_string(estimate_names[query->estimate]));
	json_object_set_new(report, "slow", json_boolean(query->slow));
	json_set_rows(report, "paths", findings_json(result->ranking), result->ranking->count);
	json_object_set_new(report, "unclear", unclear_json(result->ranking));
	rank_add_verdict(report, query, result);
}

void rank_build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(RankResult) result = rank_result_new(profile, query, limit);
	rank_add(report, profile, query, result);
}
