#include "report/baseline.h"
#include "report/findings.h"

#include <math.h>

#define MAX_PATHS 20
#define SHOWN_PATHS 3

static json_t *change_json(const Comparison *comparison, Change change)
{
	return json_pack("{so so sI so sb}", "baseline", json_count((uint64_t)change.cost[BEFORE]),
			 "cost", json_count((uint64_t)change.cost[AFTER]), "change",
			 (json_int_t)change_amount(change), "error",
			 json_count((uint64_t)(Z_95 * sqrt(change.variance))), "significant",
			 comparison_is_real(comparison, change));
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

// The greatest real growth of a path or of the whole, as a share of the baseline's total.
static double find_growth(const json_t *report, const Comparison *comparison)
{
	Change all = comparison_total(comparison);
	double path = (double)field_number(json_array_get(json_object_get(report, "worse"), 0),
					   "cost");

	return MAX(path, comparison_is_real(comparison, all) ? change_amount(all) : 0) /
	       MAX(all.cost[BEFORE], 1);
}

static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Tree) before = tree_new(query->baseline, query->metric, query->idle);
	g_autoptr(Tree) after = tree_new(profile, query->metric, query->idle);
	double scale = baseline_describe(report, profile, query, before, after);
	size_t count;

	json_object_update_new(report,
			       json_pack("{sn s[] s[] s[] si sn sn}", "change", "functions",
					 "worse", "better", "omitted", 0, "growth", "failed"));
	if (!(scale > 0))
		return;
	g_autoptr(Comparison) comparison = comparison_new(before, after, scale);
	json_object_set_new(report, "change",
			    change_json(comparison, comparison_total(comparison)));
	add_functions(report, comparison, (const Dict *[]){ query->baseline->dict, profile->dict },
		      limit);
	comparison_keep_excess(comparison, AFTER);
	json_object_set_new(report, "worse", findings_json(after, MAX_PATHS, &count, NULL));
	comparison_keep_excess(comparison, BEFORE);
	json_object_set_new(report, "better", findings_json(before, MAX_PATHS, &count, NULL));

	double growth = find_growth(report, comparison);
	json_object_set_new(report, "growth", json_real(growth));
	if (query->fail_above >= 0)
		json_object_set_new(report, "failed", json_boolean(growth > query->fail_above));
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
	page_printf(page, is_real ? INK_BOLD : INK_DIM, "%10s%s ", text, is_real ? " " : "~");
}

static void print_functions(Page *page, const json_t *report)
{
	page_printf(page, INK_DIM, "%9s %9s %10s   %s\n", "BEFORE", "AFTER", "CHANGE",
		    "FUNCTION'S OWN COST; ~ IS WITHIN NOISE");
	print_change(page, report, json_object_get(report, "change"));
	page_printf(page, INK_PLAIN, " (all)\n");
	json_each(function, json_object_get(report, "functions")) {
		print_change(page, report, json_object_get(function, "own"));
		page_printf(page, INK_PLAIN, " ");
		page_frame(page, INK_PLAIN, function, page_room(page));
		page_printf(page, INK_PLAIN, "\n");
	}
	page_omitted(page, report, "functions");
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
	if (!json_array_size(json_object_get(report, "worse")) &&
	    !json_array_size(json_object_get(report, "better")))
		page_printf(page, INK_BOLD, "No path has changed beyond noise.\n\n");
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
