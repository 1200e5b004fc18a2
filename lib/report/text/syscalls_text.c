#include "report/text/printers.h"

static void print_row(Page *page, const json_t *row)
{
	const json_t *frames = json_object_get(json_array_get(json_object_get(row, "callers"), 0),
					       "frames");

	page_text(page, STYLE_PLAIN, field_text(row, "name"), 18);
	page_pad(page, 18);
	page_printf(page, STYLE_PLAIN, " %9s %7s %8s%s %8s %8s %8s", count_or_dash(row, "count").s,
		    count_or_dash(row, "errors").s, duration_or_dash(row, "shown_ns").s,
		    field_is_set(row, "unfinished") ? "+" : " ",
		    field_number(row, "idle_ns") ? duration_or_dash(row, "idle_ns").s : "-",
		    duration_or_dash(row, "p50_ns").s, duration_or_dash(row, "p99_ns").s);
	if (json_array_size(frames)) {
		page_printf(page, STYLE_PLAIN, "  ");
		page_frame(page, STYLE_PLAIN, json_array_get(frames, json_array_size(frames) - 1),
			   page_room(page));
	}
	page_printf(page, STYLE_PLAIN, "\n");
}

void syscalls_print(Page *page, const json_t *report)
{
	const json_t *rows = json_object_get(report, "syscalls");
	bool any_idle = false, any_unfinished = false;

	if (!json_array_size(rows))
		return;
	page_printf(page, STYLE_DIM, "%-18s %9s %7s %8s  %8s %8s %8s  MOSTLY FROM\n", "SYSCALL",
		    "CALLS", "ERRORS", "TIME", "IDLE", "P50", "P99");
	json_each(row, rows) {
		print_row(page, row);
		any_idle |= field_number(row, "idle_ns") > 0;
		any_unfinished |= field_is_set(row, "unfinished");
	}
	if (any_idle)
		page_printf(page, STYLE_DIM, "IDLE is waiting for work; TIME %s.\n",
			    field_is_set(report, "idle") ? "includes it" : "leaves it out");
	if (any_unfinished)
		page_printf(
			page, STYLE_DIM,
			"+ includes calls that cross the window's edge, which are not counted\n");
	page_omitted(page, report, "syscalls");
}
