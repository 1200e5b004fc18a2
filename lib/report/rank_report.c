#include "report/baseline.h"
#include "report/idle_notes.h"
#include "report/slow_report.h"

#include <string.h>

static json_t *by_estimate(const Tree *tree, const Comparison *comparison, const Query *query,
			   size_t limit, size_t *count)
{
	int estimate = query->estimate == ESTIMATE_CONSERVATIVE ? CONSERVATIVE : AGGRESSIVE;
	g_autofree double *usual = comparison ? comparison_usual_latencies(comparison, estimate) :
						NULL;
	g_autoptr(GArray) findings = rank_paths(tree, estimate, usual, limit, count);

	return paths_json(tree, findings);
}

static void note_no_excess(const json_t *report, const Comparison *comparison, Profile *profile)
{
	double growth = change_amount(comparison_total(comparison));
	g_autofree char *verdict = baseline_verdict(report, comparison);

	profile_note(profile, "No path costs enough more than in the baseline to count.");
	if (growth >= 1)
		profile_note(profile, "The total grew by %s. %s",
			     cost_text(report, (int64_t)growth).s, verdict);
}

static json_t *against_baseline(json_t *report, Tree *tree, Profile *profile, const Query *query,
				size_t limit, size_t *count)
{
	g_autoptr(Tree) before = tree_new(query->baseline, query->metric, query->idle);
	double scale = baseline_describe(report, profile, query, before, tree);
	g_autoptr(Comparison) comparison = comparison_new(before, tree, scale, LEAST_USUALLY);

	*count = 0;
	if (!(scale > 0))
		return json_array();
	if (query->estimate != ESTIMATE_WEIGHTS)
		return by_estimate(tree, comparison, query, limit, count);
	comparison_keep_excess(comparison, AFTER);
	if (!tree_node(tree, 0)->cost)
		note_no_excess(report, comparison, profile);
	return findings_json(tree, limit, count, NULL);
}

static uint64_t whole_latency(const Tree *tree)
{
	uint64_t ns = 0;

	for (uint32_t at = tree_node(tree, 0)->first_child; at;
	     at = tree_node(tree, at)->next_sibling)
		ns += tree_node(tree, at)->latency_ns[AGGRESSIVE];
	return ns;
}

static json_t *by_weights(const Tree *tree, Profile *profile, const Query *query, size_t limit,
			  size_t *count)
{
	g_autofree uint32_t *ranks = g_new0(uint32_t, tree->nodes->len);
	json_t *paths = findings_json(tree, limit, count, ranks);

	if (json_array_size(paths))
		note_mere_waiting(tree, profile, query, json_array_get(paths, 0), ranks);
	return paths;
}

static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Tree) tree = tree_new(profile, query->metric, query->idle);

	note_hidden_stall(tree, profile, query);
	size_t count;
	json_t *paths = query->slow ?
				slow_findings_json(tree, profile, query, limit, &count) :
			query->baseline ?
				against_baseline(report, tree, profile, query, limit, &count) :
			query->estimate ? by_estimate(tree, NULL, query, limit, &count) :
					  by_weights(tree, profile, query, limit, &count);

	// An import without waits has no wall time but the latency of its threads.
	if (query->estimate && !profile_offers(profile, METRIC_WALL))
		json_object_set_new(report, "total", json_count(whole_latency(tree)));
	json_object_set_new(report, "estimate", json_string(estimate_names[query->estimate]));
	json_object_set_new(report, "slow", json_boolean(query->slow));
	json_object_set_new(report, "paths", paths);
	json_object_set_new(report, "omitted", json_count(count - json_array_size(paths)));
}

static void print(Page *page, const json_t *report)
{
	const json_t *paths = json_object_get(report, "paths");
	bool has_baseline = field_is_set(report, "baseline");

	if (has_baseline)
		baseline_print(page, report);
	if (field_is_set(report, "slow") && json_array_size(paths))
		page_printf(page, INK_PLAIN,
			    "What unusually slow runs did, and others did not:\n\n");
	if (strcmp(field_text(report, "estimate"), "weights") != 0) {
		page_printf(page, INK_PLAIN, "Paths by the sum of their functions' own latency (");
		page_text(page, INK_PLAIN, field_text(report, "estimate"), 20);
		page_printf(page, INK_PLAIN, "); paths share their callers' part.\n\n");
	}
	json_each(path, paths)
		finding_print(page, report, path, has_baseline ? "+" : "");
	page_omitted(page, report, "paths");
}

const Report report_rank = {
	"rank",
	"the costliest call paths, and the function to look at in each",
	FOR_RANK,
	20,
	3,
	.build = build,
	.print = print,
};
