// Comparisons: the diff report, and the baseline that it shares with rank.
#include "report/json/builders.h"

#include "analysis/diff.h"
#include "classify/namesakes.h"

#include <math.h>

static void note_baseline(Profile *profile, const Baseline *baseline)
{
	static const char *const shortfalls[] = {
		[SHORTFALL_UNFINISHED] = "Unlike the baseline, this command did not run to its end",
		[SHORTFALL_GAPS] = "Part of this window was not captured",
	};
	const uint64_t *lost = baseline->tree->profile->lost;

	if (baseline->may_need_totals && baseline->has_other_length)
		profile_note(
			profile,
			"This holds %s and the baseline %s, and they are compared by the second. If both did the same work, use --normalize none.",
			text_duration(baseline->captured_ns[AFTER]).s,
			text_duration(baseline->captured_ns[BEFORE]).s);
	if (baseline->shortfall)
		profile_note(profile, "%s, so its totals are too low.",
			     shortfalls[baseline->shortfall]);
	for (int cause = 0; cause < LOSS_COUNT; cause++)
		if (lost[cause])
			profile_note(profile, "Lost in the baseline (%s): %s %s.",
				     loss_causes[cause].name, text_count(lost[cause]).s,
				     loss_causes[cause].what);
}

void baseline_add(json_t *report, Profile *profile, const Baseline *baseline)
{
	json_object_set_new(
		report, "baseline",
		json_pack("{so so ss so}", "window", window_json(baseline->tree->profile), "total",
			  json_count(baseline->total - baseline->tree->task_ns), "normalize",
			  normalize_names[baseline->normalize], "scale",
			  baseline->comparison ? json_real(baseline->scale) : json_null()));
	if (baseline->comparison)
		note_baseline(profile, baseline);
	else
		profile_note(
			profile,
			"One side has no data, so nothing was compared; choose the baseline with --baseline, --baseline-since or --baseline-select.");
}

char *total_change_text(const json_t *report, const Comparison *comparison)
{
	Change total = comparison_total(comparison);
	Short noise = cost_text(report, (int64_t)change_noise(total));

	switch (comparison_judge(comparison, total)) {
	case CHANGE_REAL:
		return g_strdup_printf("Beyond sampling noise (+/- %s).", noise.s);
	case CHANGE_NOISE:
		return g_strdup_printf("Within sampling noise (+/- %s).", noise.s);
	default:
		return g_strdup_printf(
			"Beyond sampling noise (+/- %s), but under the %g%% by which two runs may differ anyway.",
			noise.s, 100 * comparison_least(comparison).of_itself);
	}
}

static const char *const reasons[] = {
	[CHANGE_NOISE] = "noise", [CHANGE_SMALL] = "small", [CHANGE_MINOR] = "minor"
};

static json_t *change_json(const Comparison *comparison, Change change)
{
	Significance significance = comparison_judge(comparison, change);

	return json_pack("{so so sI so so sb ss?}", "baseline",
			 json_count((uint64_t)change.cost[BEFORE]), "cost",
			 json_count((uint64_t)change.cost[AFTER]), "change",
			 (json_int_t)change_amount(change), "error",
			 json_count((uint64_t)(ERROR_DEVIATIONS * sqrt(change.variance))), "noise",
			 json_count((uint64_t)change_noise(change)), "significant",
			 significance == CHANGE_REAL, "reason", reasons[significance]);
}

// In columns, since there can be very many.
static json_t *contexts_json(const Comparison *comparison)
{
	json_t *columns = json_pack("{s[] s[] s[] s[] s[] s[]}", "parent", "name", "baseline",
				    "cost", "noise", "reason");
	const char *key;
	json_t *column;

	array_each(const ContextChange, pair, comparison_contexts(comparison)) {
		g_autoptr(json_t) row = change_json(comparison, pair->total);
		json_object_set_new(row, "parent", json_count(pair->parent));
		json_object_set_new(row, "name", json_string(pair->name));
		json_object_foreach(columns, key, column)
			json_array_append(column, json_object_get(row, key));
	}
	return columns;
}

// For the web UI: by home and name, what contexts call the functions that their names do not match.
static json_t *matches_json(const Comparison *comparison, int side, const Dict *dict)
{
	json_t *homes = json_object();

	for (uint32_t i = 1; i < dict->frames.count; i++) {
		const char *name = dict_string(dict, dict_frame(dict, i)->function);
		const char *match = comparison_name(comparison, side, i);
		if (!strcmp(name, match))
			continue;
		g_autofree char *home = frame_home(dict, i);
		if (!json_object_get(homes, home))
			json_object_set_new(homes, home, json_object());
		json_object_set_new(json_object_get(homes, home), name, json_string(match));
	}
	return homes;
}

static void add_contexts(json_t *report, const Diff *diff)
{
	const Comparison *comparison = diff->baseline->comparison;
	json_t *contexts = contexts_json(comparison);

	json_object_set_new(
		contexts, "matches",
		json_pack("[oo]",
			  matches_json(comparison, BEFORE, diff->baseline->tree->profile->dict),
			  matches_json(comparison, AFTER, diff->tree->profile->dict)));
	json_object_set_new(report, "contexts", contexts);
}

static void add_total(json_t *report, const Comparison *comparison)
{
	g_autofree char *verdict = total_change_text(report, comparison);
	LeastChange least = comparison_least(comparison);

	json_object_update_new(report,
			       json_pack("{so ss s{sf sf}}", "change",
					 change_json(comparison, comparison_total(comparison)),
					 "verdict", verdict, "least", "of_itself", least.of_itself,
					 "of_total", least.of_total));
}

static json_t *functions_json(const Diff *diff, size_t limit)
{
	const Dict *dicts[SIDES] = { diff->baseline->tree->profile->dict,
				     diff->tree->profile->dict };
	const Comparison *comparison = diff->baseline->comparison;
	json_t *functions = json_array();

	for (size_t i = 0; i < MIN(diff->functions->len, limit); i++) {
		const FunctionChange *row = &g_array_index(diff->functions, FunctionChange, i);
		json_t *json = json_frame(dicts[row->side], row->frame);
		json_object_set_new(json, "own", change_json(comparison, row->own));
		json_object_set_new(json, "total", change_json(comparison, row->total));
		json_array_append_new(functions, json);
	}
	return functions;
}

static void add_gate(json_t *report, Profile *profile, Gate gate)
{
	if (gate == GATE_PASSED || gate == GATE_FAILED)
		json_object_set_new(report, "failed", json_boolean(gate == GATE_FAILED));
	else if (gate)
		profile_note(
			profile, "--fail-above cannot decide: %s.",
			gate == GATE_INCOMPLETE ?
				"the totals are incomplete" :
				"it passes by the second and fails by totals. If both did the same work, use --normalize none; for a service, use --normalize second");
}

void diff_build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Diff) diff = diff_new(profile, query);
	const Comparison *comparison = diff->baseline->comparison;

	baseline_add(report, profile, diff->baseline);
	json_object_update_new(report, json_pack("{sn sn sn s[] s[] s[] si sn sn}", "change",
						 "verdict", "least", "functions", "worse", "better",
						 "omitted", 0, "growth", "failed"));
	if (!comparison)
		return;
	add_total(report, comparison);
	json_set_rows(report, "functions", functions_json(diff, limit), diff->functions->len);
	if (query->contexts)
		add_contexts(report, diff);
	json_object_set_new(report, "worse", findings_json(diff->worse));
	json_object_set_new(report, "better", findings_json(diff->better));
	json_object_set_new(report, "growth", json_real(diff->growth));
	add_gate(report, profile, diff->gate);
}
