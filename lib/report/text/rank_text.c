#include "report/text/printers.h"

#include <string.h>

void rank_print(Page *page, const json_t *report)
{
	const json_t *paths = json_object_get(report, "paths");
	bool has_baseline = field_is_set(report, "baseline");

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
}
