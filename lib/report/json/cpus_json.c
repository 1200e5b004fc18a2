#include "report/json/builders.h"

#include "analysis/placement.h"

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
			 json_count_if(cpu->cpu != CPU_UNKNOWN, cpu->cpu), "socket",
			 cpu->place ? json_count(cpu->place->socket) : json_null(), "core",
			 cpu->place ? json_count(cpu->place->core) : json_null(), "cost",
			 json_count(cost), "totals", totals, "series", series);
}

void cpus_build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Placement) placement = placement_new(profile, query->slot_ns, query->through,
						       query->idle);
	json_t *cpus = json_array();

	for (guint i = 0; i < MIN(placement->cpus->len, limit); i++)
		json_array_append_new(cpus, cpu_json(placement,
						     &g_array_index(placement->cpus, CpuCosts, i),
						     query));
	json_object_set_new(report, "slot_ns", json_count(placement->slot_ns));
	json_object_set_new(report, "slots", json_count(placement->slots));
	json_set_rows(report, "cpus", cpus, placement->cpus->len);
}
