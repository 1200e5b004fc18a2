#include "analysis/placement.h"
#include "report/parts.h"

#define BAR_WIDTH 24

static json_t *series_json(const Placement *placement, const uint64_t *costs)
{
	json_t *series = json_array();

	for (uint32_t slot = 0; slot < placement->slots; slot++)
		json_array_append_new(series, json_count(costs[slot]));
	return series;
}

static json_t *cpu_json(const Placement *placement, const CpuCosts *cpu, const Query *query)
{
	json_t *totals = json_object(), *series = query->slot_ns ? json_object() : json_null();
	uint64_t cost = 0;

	for (guint i = 0; i < placement->metrics->len; i++) {
		const MetricInfo *metric = &g_array_index(placement->metrics, MetricInfo, i);
		uint64_t total = placement_total(placement, cpu, i);
		cost = metric->id == query->metric ? total : cost;
		json_object_set_new(totals, metric->name, json_count(total));
		if (query->slot_ns && total)
			json_object_set_new(series, metric->name,
					    series_json(placement, cpu->costs[i]));
	}
	return json_pack("{so so so so so so}", "cpu",
			 cpu->cpu == CPU_UNKNOWN ? json_null() : json_count(cpu->cpu), "socket",
			 cpu->place ? json_count(cpu->place->socket) : json_null(), "core",
			 cpu->place ? json_count(cpu->place->core) : json_null(), "cost",
			 json_count(cost), "totals", totals, "series", series);
}

static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Placement) placement = placement_new(profile, query->slot_ns, query->through,
						       query->idle);
	json_t *cpus = json_array();

	for (guint i = 0; i < MIN(placement->cpus->len, limit); i++)
		json_array_append_new(cpus, cpu_json(placement,
						     &g_array_index(placement->cpus, CpuCosts, i),
						     query));
	json_object_update_new(
		report, json_pack("{so so so so}", "slot_ns", json_count(placement->slot_ns),
				  "slots", json_count(placement->slots), "cpus", cpus, "omitted",
				  json_count(placement->cpus->len - json_array_size(cpus))));
}

static Short number_or_dash(const json_t *object, const char *key)
{
	return field_is_set(object, key) ? text_count(field_number(object, key)) : (Short){ "-" };
}

static void print(Page *page, const json_t *report)
{
	const json_t *cpus = json_object_get(report, "cpus");
	int64_t most = 1;

	json_each(cpu, cpus)
		most = MAX(most, field_is_set(cpu, "cpu") ? field_number(cpu, "cost") : 0);
	if (json_array_size(cpus))
		page_printf(page, INK_DIM, "%5s %6s %5s %9s\n", "CPU", "SOCKET", "CORE", "COST");
	json_each(cpu, cpus) {
		int64_t cost = field_number(cpu, "cost");
		if (!field_is_set(cpu, "cpu") && !cost)
			continue;
		page_printf(page, INK_PLAIN, "%5s %6s %5s %9s %6s  ", number_or_dash(cpu, "cpu").s,
			    number_or_dash(cpu, "socket").s, number_or_dash(cpu, "core").s,
			    cost_text(report, cost).s, share_text(report, cost).s);
		if (field_is_set(cpu, "cpu"))
			for (int i = 0; i < (int)(BAR_WIDTH * (double)cost / (double)most + 0.5);
			     i++)
				page_printf(page, INK_PLAIN, "#");
		else
			page_printf(page, INK_DIM, "blocked, or on no known CPU");
		page_printf(page, INK_PLAIN, "\n");
	}
	page_omitted(page, report, "CPUs");
}

const Report report_cpus = {
	"cpus", "the cost on each CPU", FOR_CPUS, 10000, 1024, .build = build, .print = print,
};
