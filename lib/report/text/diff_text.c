// Comparisons: the diff report, and the baseline that it shares with rank.
#include "report/text/printers.h"

#include <math.h>
#include <string.h>

#define SHOWN_PATHS 3

void baseline_print(Page *page, const json_t *report)
{
	const json_t *baseline = json_object_get(report, "baseline");
	const char *how = field_text(baseline, "normalize");
	double scale = field_real(baseline, "scale");
	g_autoptr(GString) line = g_string_new("Compared with ");

	append_window(line, json_object_get(baseline, "window"));
	g_string_append_printf(line, ", which cost %s; ",
			       cost_text(report, field_number(baseline, "total")).s);
	g_string_append(line, !strcmp(how, "second") ? "by the second" :
			      !strcmp(how, "total")  ? "as shares of the total" :
						       "as totals");
	if (scale > 0 && fabs(scale - 1) >= 0.005)
		g_string_append_printf(line, ", so its costs are multiplied by %.3g", scale);
	g_string_append_c(line, '.');
	page_wrap(page, STYLE_PLAIN, line->str, 0);
	page_printf(page, STYLE_PLAIN, "\n");
}

static const char *mark_of(const json_t *change)
{
	if (field_is_set(change, "significant"))
		return " ";
	return g_str_equal(field_text(change, "reason"), "noise") ? "~" : "<";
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
	page_printf(page, is_real ? STYLE_PLAIN : STYLE_DIM, "%9s %9s ",
		    cost_text(report, field_number(change, "baseline")).s,
		    cost_text(report, field_number(change, "cost")).s);
	page_printf(page, is_real ? STYLE_BOLD : STYLE_DIM, "%10s%s ", text, mark_of(change));
}

static void print_functions(Page *page, const json_t *report)
{
	const json_t *least = json_object_get(report, "least");

	page_printf(page, STYLE_DIM, "%9s %9s %10s   %s\n", "BEFORE", "AFTER", "CHANGE",
		    "FUNCTION'S OWN COST");
	print_change(page, report, json_object_get(report, "change"));
	page_printf(page, STYLE_PLAIN, " (all)\n");
	json_each(function, json_object_get(report, "functions")) {
		print_change(page, report, json_object_get(function, "own"));
		page_printf(page, STYLE_PLAIN, " ");
		page_frame(page, STYLE_PLAIN, function, page_room(page));
		page_printf(page, STYLE_PLAIN, "\n");
	}
	page_omitted(page, report, "functions");
	page_printf(
		page, STYLE_DIM,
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
		page_printf(page, STYLE_PLAIN, "The total is the same.\n\n");
		return;
	}
	g_string_append_printf(line, "%s by %s", amount > 0 ? "grew" : "fell",
			       cost_text(report, ABS(amount)).s);
	if (before)
		g_string_append_printf(line, " (%s)",
				       text_percent((double)ABS(amount) / (double)before).s);
	g_string_append_printf(line, ". %s", field_text(report, "verdict"));
	page_wrap(page, STYLE_PLAIN, line->str, 0);
	page_printf(page, STYLE_PLAIN, "\n");
}

static void print_paths(Page *page, const json_t *report, const char *key, const char *title,
			const char *sign)
{
	const json_t *paths = json_object_get(report, key);

	if (json_array_size(paths))
		page_printf(page, STYLE_BOLD, "%s\n", title);
	for (size_t i = 0; i < MIN(json_array_size(paths), SHOWN_PATHS); i++)
		finding_print(page, report, json_array_get(paths, i), sign);
}

void diff_print(Page *page, const json_t *report)
{
	baseline_print(page, report);
	if (!field_is_set(report, "change"))
		return;
	print_total(page, report);
	if (!json_array_size(json_object_get(report, "worse")) &&
	    !json_array_size(json_object_get(report, "better")))
		page_printf(page, STYLE_BOLD, "No path has changed by enough to count.\n\n");
	print_paths(page, report, "worse", "Worse", "+");
	print_paths(page, report, "better", "Better", "-");
	print_functions(page, report);
	if (field_is_set(report, "failed"))
		page_printf(page, STYLE_WARNING,
			    "\nFailed: it grew by %s of the baseline's total.\n",
			    text_percent(field_real(report, "growth")).s);
}
