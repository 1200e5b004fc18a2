#include "test.h"

#include "analysis/placement.h"

static const CpuCosts *cpu_at(const Placement *placement, guint row)
{
	return &g_array_index(placement->cpus, CpuCosts, row);
}

TEST(idle_cpus_are_listed_and_a_blocked_thread_is_on_none)
{
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(GPtrArray) through = g_ptr_array_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);

	g_array_append_vals(profile->cpus, (CpuPlace[]){ { 0, 0, 0 }, { 3, 1, 0 } }, 2);
	add_sample(profile, thread, SAMPLE_CPU, 0, 10, "main parse strlen")->cpu = 3;
	add_sample(profile, thread, SAMPLE_CPU, 10, 20, "main draw")->cpu = 3;
	add_wait(profile, thread, 30, 40, "read", "main parse")->cpu = 3;
	g_ptr_array_add(through, "parse");
	g_autoptr(Placement) placement = placement_new(profile, 0, through, false);

	g_assert_cmpuint(placement->cpus->len, ==, 3);
	g_assert_cmpuint(placement_total(placement, cpu_at(placement, 0), METRIC_WALL), ==, 0);
	g_assert_cmpuint(cpu_at(placement, 1)->place->socket, ==, 1);
	g_assert_cmpuint(placement_total(placement, cpu_at(placement, 1), METRIC_WALL), ==, 10);
	g_assert_cmpuint(cpu_at(placement, 2)->cpu, ==, CPU_UNKNOWN);
	g_assert_cmpuint(placement_total(placement, cpu_at(placement, 2), METRIC_WALL), ==, 40);
}

TEST(slots_of_any_length_add_up)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(Profile) profile = profile_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);
	uint64_t all = 0;

	for (int i = 0; i < 500; i++) {
		Sample *sample = add_sample(profile, thread, g_rand_int_range(random, 0, 3),
					    g_rand_int_range(random, 0, 100000),
					    g_rand_int_range(random, 1, 9000), "main");
		sample->cpu = g_rand_int_range(random, 0, 8);
		sample->flags = sample->kind == SAMPLE_CPU ? 0 : SAMPLE_SPAN;
		all += sample->weight;
	}
	for (int64_t slot_ns = 1; slot_ns < 1000000; slot_ns *= 7) {
		g_autoptr(Placement) placement = placement_new(profile, slot_ns, NULL, false);
		uint64_t total = 0;
		array_each(const CpuCosts, cpu, placement->cpus)
			total += placement_total(placement, cpu, METRIC_WALL);
		g_assert_cmpuint(total, ==, all);
		g_assert_cmpuint(placement->slots, <=, 240);
	}
}
