#include "report/json/wait_words.h"
#include "report/text/printers.h"

#include <string.h>

#define SHOWN_UNCLEAR 3

static void print_unclear(Page *page, const json_t *report)
{
	const json_t *unclear = json_object_get(report, "unclear");

	if (!json_array_size(unclear))
		return;
	page_printf(page, STYLE_BOLD, "%sUnclear whether these hold up work:\n",
		    g_str_has_suffix(page->text->str, "\n\n") ? "" : "\n");
	for (size_t i = 0; i < MIN(json_array_size(unclear), SHOWN_UNCLEAR); i++) {
		const json_t *path = json_array_get(unclear, i);
		g_autoptr(GString) line =
			g_string_new(cost_text(report, field_number(path, "cost")).s);
		append_place(g_string_append(line, " "), culprit_frame(path),
			     field_text(path, "process"));
		g_string_append_printf(line, " in %s ", field_text(path, "process"));
		append_waiting(line, json_object_get(path, "waiting_on"));
		g_string_append_printf(line, ": %s", field_text(path, "because"));
		page_printf(page, STYLE_PLAIN, "  ");
		page_wrap(page, STYLE_PLAIN, line->str, FINDING_INDENT);
	}
	if (json_array_size(unclear) > SHOWN_UNCLEAR)
		page_printf(page, STYLE_DIM, "  and more; --json lists them\n");
}

void rank_print(Page *page, const json_t *report)
{
	const json_t *paths = json_object_get(report, "paths");
	bool has_baseline = field_is_set(report, "baseline");

	incidents_print_mention(page, report);
	if (has_baseline)
		baseline_print(page, report);
	if (field_is_set(report, "slow") && json_array_size(paths))
		page_printf(page, STYLE_PLAIN,
			    "What unusually slow runs did, and others did not:\n\n");
	if (strcmp(field_text(report, "estimate"), "weights") != 0) {
		page_printf(page, STYLE_PLAIN,
			    "Paths by the sum of their functions' own latency (");
		page_text(page, STYLE_PLAIN, field_text(report, "estimate"), 20);
		page_printf(page, STYLE_PLAIN, "); paths share their callers' part.\n\n");
	}
	json_each(path, paths)
		finding_print(page, report, path, has_baseline ? "+" : "");
	page_omitted(page, report, "paths");
	print_unclear(page, report);
}
