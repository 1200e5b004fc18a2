#include "analysis/placement.h"

#define MAX_SLOTS 240
#define MAX_CELLS 2000000

// A blocked thread is on no CPU. The others that are left out carry the CPU that reported them.
static uint32_t cpu_of(const Sample *sample)
{
	return sample->kind == SAMPLE_BLOCKED ||
			       sample->flags & (SAMPLE_SUM | SAMPLE_LOST | SAMPLE_OPEN) ?
		       CPU_UNKNOWN :
		       sample->cpu;
}

// Returns each CPU's row, from 1. Caller frees.
static uint32_t *list_cpus(const Profile *profile, GArray *cpus)
{
	uint32_t *rows = g_new0(uint32_t, CPU_UNKNOWN + 1);

	array_each(const Sample, sample, profile->samples)
		rows[cpu_of(sample)] |= sample->weight > 0;
	array_each(const CpuPlace, place, profile->cpus)
		if (place->cpu < CPU_UNKNOWN)
			rows[place->cpu] = 1;
	for (uint32_t cpu = 0; cpu <= CPU_UNKNOWN; cpu++)
		if (rows[cpu])
			rows[cpu] = g_array_append_vals(cpus, &(CpuCosts){ cpu }, 1)->len;
	array_each(const CpuPlace, place, profile->cpus)
		if (place->cpu < CPU_UNKNOWN)
			g_array_index(cpus, CpuCosts, rows[place->cpu] - 1).place = place;
	return rows;
}

// For each stack, whether it counts. Caller frees.
static bool *match_stacks(const Dict *dict, const GPtrArray *through)
{
	g_autofree bool *is_named = g_new0(bool, dict->strings->len);
	bool *matches = g_new(bool, dict->stacks.count);

	for (guint i = 0; through && i < dict->strings->len; i++)
		is_named[i] = g_ptr_array_find_with_equal_func(
			(GPtrArray *)through, dict_string(dict, i), g_str_equal, NULL);
	matches[0] = !through;
	for (uint32_t i = 1; i < dict->stacks.count; i++) {
		const Stack *stack = dict_stack(dict, i);
		matches[i] = matches[stack->parent] ||
			     is_named[dict_frame(dict, stack->frame)->function];
	}
	return matches;
}

static void choose_slots(Placement *placement, Span window, int64_t slot_ns)
{
	int64_t length_ns = MAX(span_length(window), 1);
	int64_t most = CLAMP(MAX_CELLS / MAX(placement->cpus->len * placement->metrics->len, 1), 1,
			     MAX_SLOTS);

	placement->slot_ns = MAX(slot_ns ?: length_ns, (length_ns + most - 1) / most);
	placement->slots = (length_ns + placement->slot_ns - 1) / placement->slot_ns;
}

static void spread(const Placement *placement, uint64_t *costs, const Sample *sample,
		   int64_t start_ns)
{
	int64_t slot_ns = placement->slot_ns, end_ns = MAX(sample_end(sample), sample->time_ns + 1);

	for (int64_t slot = MAX(sample->time_ns - start_ns, 0) / slot_ns;
	     slot < placement->slots && start_ns + slot * slot_ns < end_ns; slot++) {
		Sample part = *sample;
		if (sample_clip(&part, span_shift((Span){ 0, slot_ns }, start_ns + slot * slot_ns)))
			costs[slot] += part.weight;
	}
}

static void add_sample(const Placement *placement, CpuCosts *cpu, const Sample *sample,
		       int64_t start_ns)
{
	for (guint i = 0; i < placement->metrics->len; i++) {
		if (!metric_counts(g_array_index(placement->metrics, MetricInfo, i).id, sample))
			continue;
		cpu->costs[i] = cpu->costs[i] ?: g_new0(uint64_t, placement->slots);
		spread(placement, cpu->costs[i], sample, start_ns);
	}
}

Placement *placement_new(const Profile *profile, int64_t slot_ns, const GPtrArray *through,
			 bool show_idle)
{
	Placement *placement = g_memdup2(
		&(Placement){ profile_metrics(profile), array_new(CpuCosts) }, sizeof(Placement));
	g_autofree uint32_t *rows = list_cpus(profile, placement->cpus);
	g_autofree bool *matches = match_stacks(profile->dict, through);

	choose_slots(placement, profile->window, slot_ns);
	array_each(const Sample, sample, profile->samples)
		if (sample->weight && matches[sample->stack] &&
		    (show_idle || !(sample->flags & SAMPLE_IDLE)))
			add_sample(placement,
				   &g_array_index(placement->cpus, CpuCosts,
						  rows[cpu_of(sample)] - 1),
				   sample, profile->window.start_ns);
	return placement;
}

void placement_free(Placement *placement)
{
	array_each(CpuCosts, cpu, placement->cpus)
		for (guint i = 0; i < placement->metrics->len; i++)
			g_free(cpu->costs[i]);
	g_array_unref(placement->cpus);
	g_array_unref(placement->metrics);
	g_free(placement);
}

uint64_t placement_total(const Placement *placement, const CpuCosts *cpu, guint metric)
{
	uint64_t total = 0;

	for (uint32_t slot = 0; cpu->costs[metric] && slot < placement->slots; slot++)
		total += cpu->costs[metric][slot];
	return total;
}
