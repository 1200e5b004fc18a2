#include "report/baseline.h"
#include "report/findings.h"

#include <math.h>

#define MAX_PATHS 20
#define SHOWN_PATHS 3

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
			 json_count((uint64_t)(Z_95 * sqrt(change.variance))), "noise",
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

	array_each(const Pair, pair, comparison_pairs(comparison)) {
		g_autoptr(json_t) row = change_json(comparison, pair->total);
		json_object_set_new(row, "parent", json_count(pair->parent));
		json_object_set_new(row, "name", json_string(pair->name));
		json_object_foreach(columns, key, column)
			json_array_append(column, json_object_get(row, key));
	}
	return columns;
}

static void add_functions(json_t *report, const Comparison *comparison, const Dict *dicts[SIDES],
			  size_t limit)
{
	g_autoptr(GArray) rows = comparison_functions(comparison);
	json_t *functions = json_object_get(report, "functions");

	for (size_t i = 0; i < MIN(rows->len, limit); i++) {
		const FunctionChange *row = &g_array_index(rows, FunctionChange, i);
		json_t *json = json_frame(dicts[row->side], row->frame);
		json_object_set_new(json, "own", change_json(comparison, row->own));
		json_object_set_new(json, "total", change_json(comparison, row->total));
		json_array_append_new(functions, json);
	}
	json_object_set_new(report, "omitted", json_count(rows->len - json_array_size(functions)));
}

static double real_growth(const Comparison *comparison)
{
	Change all = comparison_total(comparison);

	return comparison_judge(comparison, all) == CHANGE_REAL ?
		       change_amount(all) / MAX(all.cost[BEFORE], 1) :
		       0;
}

// The greatest real growth of a path or of the whole, as a share of the baseline's total.
static double find_growth(const json_t *report, const Comparison *comparison)
{
	double path = (double)field_number(json_array_get(json_object_get(report, "worse"), 0),
					   "cost");

	return MAX(path / MAX(comparison_total(comparison).cost[BEFORE], 1),
		   real_growth(comparison));
}

// Whoever sets a limit of 5% says that 7% is no difference to pass over.
static Least find_least(const Query *query)
{
	double limit = query->fail_above > 0 ? query->fail_above : 1;

	return (Least){ MIN(LEAST_USUALLY.of_itself, limit), MIN(LEAST_USUALLY.of_total, limit) };
}

// Why the gate must not pass even if the comparison finds no growth, or NULL.
static const char *find_obstacle(const Profile *profile, const Query *query, Tree *before,
				 Tree *after)
{
	if (query->fail_above < 0)
		return NULL;
	if (baseline_shortfall(profile, query))
		return "the totals are incomplete";
	if (!baseline_may_need_totals(profile, query))
		return NULL;
	g_autoptr(Comparison) totals = comparison_new(before, after, 1, find_least(query));
	return real_growth(totals) > query->fail_above ?
		       "it passes by the second and fails by totals. If both did the same work, use --normalize none; for a service, use --normalize second" :
		       NULL;
}

static void add_gate(json_t *report, Profile *profile, const Query *query, const char *obstacle)
{
	bool has_failed = field_real(report, "growth") > query->fail_above;

	if (has_failed || !obstacle)
		json_object_set_new(report, "failed", json_boolean(has_failed));
	else
		profile_note(profile, "--fail-above cannot decide: %s.", obstacle);
}

static void add_total(json_t *report, const Comparison *comparison)
{
	g_autofree char *verdict = baseline_verdict(report, comparison);
	Least least = comparison_least(comparison);

	json_object_update_new(report,
			       json_pack("{so ss s{sf sf}}", "change",
					 change_json(comparison, comparison_total(comparison)),
					 "verdict", verdict, "least", "of_itself", least.of_itself,
					 "of_total", least.of_total));
}

static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Tree) before = tree_new(query->baseline, query->metric, query->idle);
	g_autoptr(Tree) after = tree_new(profile, query->metric, query->idle);
	double scale = baseline_describe(report, profile, query, before, after);
	size_t count;

	json_object_update_new(report, json_pack("{sn sn sn s[] s[] s[] si sn sn}", "change",
						 "verdict", "least", "functions", "worse", "better",
						 "omitted", 0, "growth", "failed"));
	if (!(scale > 0))
		return;
	g_autoptr(Comparison) comparison = comparison_new(before, after, scale, find_least(query));
	const char *obstacle = find_obstacle(profile, query, before, after);
	add_total(report, comparison);
	add_functions(report, comparison, (const Dict *[]){ query->baseline->dict, profile->dict },
		      limit);
	if (query->contexts)
		json_object_set_new(report, "contexts", contexts_json(comparison));
	comparison_keep_excess(comparison, AFTER);
	json_object_set_new(report, "worse", findings_json(after, MAX_PATHS, &count, NULL));
	comparison_keep_excess(comparison, BEFORE);
	json_object_set_new(report, "better", findings_json(before, MAX_PATHS, &count, NULL));
	json_object_set_new(report, "growth", json_real(find_growth(report, comparison)));
	if (query->fail_above >= 0)
		add_gate(report, profile, query, obstacle);
}

static const char *mark_of(const json_t *change)
{
	if (field_is_set(change, "significant"))
		return " ";
	return g_str_equal(field_text(change, "reason"), reasons[CHANGE_NOISE]) ? "~" : "<";
}

static void print_change(Page *page, const json_t *report, const json_t *change)
{
	int64_t amount = field_number(change, "cost") - field_number(change, "baseline");
	bool is_real = field_is_set(change, "significant");
	char text[sizeof(Short) + 2];

	g_snprintf(text, sizeof(text), "%s%s",
		   amount > 0 ? "+" :
		   amount     ? "-" :
				"",
		   cost_text(report, ABS(amount)).s);
	page_printf(page, is_real ? INK_PLAIN : INK_DIM, "%9s %9s ",
		    cost_text(report, field_number(change, "baseline")).s,
		    cost_text(report, field_number(change, "cost")).s);
	page_printf(page, is_real ? INK_BOLD : INK_DIM, "%10s%s ", text, mark_of(change));
}

static void print_functions(Page *page, const json_t *report)
{
	const json_t *least = json_object_get(report, "least");

	page_printf(page, INK_DIM, "%9s %9s %10s   %s\n", "BEFORE", "AFTER", "CHANGE",
		    "FUNCTION'S OWN COST");
	print_change(page, report, json_object_get(report, "change"));
	page_printf(page, INK_PLAIN, " (all)\n");
	json_each(function, json_object_get(report, "functions")) {
		print_change(page, report, json_object_get(function, "own"));
		page_printf(page, INK_PLAIN, " ");
		page_frame(page, INK_PLAIN, function, page_room(page));
		page_printf(page, INK_PLAIN, "\n");
	}
	page_omitted(page, report, "functions");
	page_printf(
		page, INK_DIM,
		"~ within sampling noise   < beyond it, but under %g%% of itself or %g%% of all\n",
		100 * field_real(least, "of_itself"), 100 * field_real(least, "of_total"));
}

static void print_total(Page *page, const json_t *report)
{
	const json_t *change = json_object_get(report, "change");
	int64_t before = field_number(change, "baseline");
	int64_t amount = field_number(change, "cost") - before;
	g_autoptr(GString) line = g_string_new("The total ");

	if (!amount) {
		page_printf(page, INK_PLAIN, "The total is the same.\n\n");
		return;
	}
	g_string_append_printf(line, "%s by %s", amount > 0 ? "grew" : "fell",
			       cost_text(report, ABS(amount)).s);
	if (before)
		g_string_append_printf(line, " (%s)",
				       text_percent((double)ABS(amount) / (double)before).s);
	g_string_append_printf(line, ". %s", field_text(report, "verdict"));
	page_wrap(page, INK_PLAIN, line->str, 0);
	page_printf(page, INK_PLAIN, "\n");
}

static void print_paths(Page *page, const json_t *report, const char *key, const char *title,
			const char *sign)
{
	const json_t *paths = json_object_get(report, key);

	if (json_array_size(paths))
		page_printf(page, INK_BOLD, "%s\n", title);
	for (size_t i = 0; i < MIN(json_array_size(paths), SHOWN_PATHS); i++)
		finding_print(page, report, json_array_get(paths, i), sign);
}

static void print(Page *page, const json_t *report)
{
	baseline_print(page, report);
	if (!field_is_set(report, "change"))
		return;
	print_total(page, report);
	if (!json_array_size(json_object_get(report, "worse")) &&
	    !json_array_size(json_object_get(report, "better")))
		page_printf(page, INK_BOLD, "No path has changed by enough to count.\n\n");
	print_paths(page, report, "worse", "Worse", "+");
	print_paths(page, report, "better", "Better", "-");
	print_functions(page, report);
	if (field_is_set(report, "failed"))
		page_printf(page, INK_WARNING, "\nFailed: it grew by %s of the baseline's total.\n",
			    text_percent(field_real(report, "growth")).s);
}

const Report report_diff = {
	"diff",
	"what changed between two windows or recordings",
	FOR_DIFF,
	1000,
	10,
	.needs_baseline = true,
	.build = build,
	.print = print,
};
