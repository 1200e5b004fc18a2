#include "report/text/printers.h"

#define BAR_WIDTH 24

void cpus_print(Page *page, const json_t *report)
{
	const json_t *cpus = json_object_get(report, "cpus");
	int64_t most = 1;

	json_each(cpu, cpus)
		most = MAX(most, field_is_set(cpu, "cpu") ? field_number(cpu, "cost") : 0);
	if (json_array_size(cpus))
		page_printf(page, STYLE_DIM, "%5s %6s %5s %9s\n", "CPU", "SOCKET", "CORE", "COST");
	json_each(cpu, cpus) {
		int64_t cost = field_number(cpu, "cost");
		if (!field_is_set(cpu, "cpu") && !cost)
			continue;
		page_printf(page, STYLE_PLAIN, "%5s %6s %5s %9s %6s  ", count_or_dash(cpu, "cpu").s,
			    count_or_dash(cpu, "socket").s, count_or_dash(cpu, "core").s,
			    cost_text(report, cost).s, share_text(report, cost).s);
		if (field_is_set(cpu, "cpu"))
			for (int i = 0; i < (int)(BAR_WIDTH * (double)cost / (double)most + 0.5);
			     i++)
				page_printf(page, STYLE_PLAIN, "#");
		else
			page_printf(page, STYLE_DIM, "blocked, or on no known CPU");
		page_printf(page, STYLE_PLAIN, "\n");
	}
	page_omitted(page, report, "CPUs");
}
