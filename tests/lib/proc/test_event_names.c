#include "test.h"

#include "proc/cpus.h"
#include "proc/event_names.h"

#include <linux/perf_event.h>

TEST(names_are_encoded_as_the_manuals_say)
{
	static const struct {
		const char *text, *title;
		uint64_t period;
		EventCode code;
	} cases[] = {
		{ "cs", "cs", 11, { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES } },
		{ "cycles:u,5000,a, b",
		  "a, b",
		  5000,
		  { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, .exclude_kernel = true } },
		{ "r01c2:k,,uops", "uops", 200003, { PERF_TYPE_RAW, 0x1c2, .exclude_user = true } },
		{ "L1-dcache-load-misses,7,l1", "l1", 7, { PERF_TYPE_HW_CACHE, 0x10000 } },
		// Event 0xd1 with the mask 0x20, on a CPU that this machine need not have.
		{ "skl::MEM_LOAD_RETIRED:L3_MISS:u,9,l3",
		  "l3",
		  9,
		  { PERF_TYPE_RAW, 0x20d1, .exclude_kernel = true } },
	};

	g_setenv("LIBPFM_ENCODE_INACTIVE", "1", TRUE);
	each(want, cases) {
		g_autoptr(GError) error = NULL;
		PerfEvent event;
		event_parse(want->text, &event, &error);
		g_assert_no_error(error);
		g_assert_cmpstr(event.metric.name, ==, want->title);
		g_assert_cmpuint(event.metric.period, ==, want->period);
		g_assert_cmpuint(event.code.type, ==, want->code.type);
		g_assert_cmphex(event.code.config, ==, want->code.config);
		g_assert_cmpint(event.code.exclude_user, ==, want->code.exclude_user);
		g_assert_cmpint(event.code.exclude_kernel, ==, want->code.exclude_kernel);
	}
}

TEST(mistakes_are_explained)
{
	static const char *const cases[][2] = {
		{ "", "EVENT,PERIOD,TITLE" },
		{ ",5", "EVENT,PERIOD,TITLE" },
		{ "heat", "no event of this CPU" },
		{ "cycles,instructions", "its own -e" },
		{ "cs,0", "period" },
		{ "cpu-clock,10", "period" },
		{ "cycles,1000,cpu", "built-in metric" },
		{ "cs,1,a\nb", "printable" },
	};

	each(pair, cases) {
		g_autoptr(GError) error = NULL;
		g_assert_false(event_parse((*pair)[0], &(PerfEvent){}, &error));
		g_assert_cmpint(error_code(error), ==, ERROR_USAGE);
		assert_contains(error->message, (*pair)[1]);
	}
}

// A counter that runs for one slice in three, while events come at a steady rate.
TEST(scaling_restores_a_multiplexed_total)
{
	enum { SLICES = 3000, SAMPLES_IN_SLICE = 4, PERIOD = 1000 };
	uint64_t total = 0, running_ns = 0, truth = (uint64_t)SLICES * SAMPLES_IN_SLICE * PERIOD;

	for (uint64_t tick = 0; tick < (uint64_t)SLICES * SAMPLES_IN_SLICE; tick++) {
		if (tick / SAMPLES_IN_SLICE % 3)
			continue;
		running_ns += MILLISECOND;
		total += event_scale(PERIOD, (tick + 1) * MILLISECOND, running_ns);
	}
	g_assert_cmpfloat_with_epsilon((double)total / (double)truth, 1, 0.01);
	g_assert_cmpuint(event_scale(7, 100, 100), ==, 7);
	g_assert_cmpuint(event_scale(7, 0, 0), ==, 7);
	g_assert_cmpuint(event_scale(4000000000, 24 * HOUR, 6 * HOUR), ==, 16000000000);
}

static void write_below(const char *folder, const char *name, const char *text)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autofree char *parent = g_path_get_dirname(path);

	g_mkdir_with_parents(parent, 0700);
	g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

TEST(the_topology_has_the_cpus_that_are_online)
{
	g_autofree char *folder = scratch_path("cpu");
	g_autoptr(GArray) places = array_new(CpuPlace);
	const CpuPlace want[] = { { 0, 1, 5 }, { 2, 0, 2 } };

	write_below(folder, "online", "0,2\n");
	write_below(folder, "cpu0/topology/physical_package_id", "1\n");
	write_below(folder, "cpu0/topology/core_id", "5\n");
	write_below(folder, "cpu2/topology/physical_package_id", "-1\n");
	cpus_read_topology(folder, places);
	g_assert_cmpmem(places->data, places->len * sizeof(CpuPlace), want, sizeof(want));
}
