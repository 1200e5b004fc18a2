#include "test.h"

#include "base/text.h"
#include "formats/writers.h"
#include "report/report.h"
#include "store/excerpt.h"
#include "store/rollup/rollup.h"

static void add_extra(Profile *profile, const char *name, const char *unit, int64_t time_ns,
		      uint64_t weight, const char *frames)
{
	MetricInfo info = metric_info(name, unit);

	g_assert_true(profile_add_metric(profile, &info, NULL));
	add_sample(profile, add_thread(profile, "app", 1, 1), SAMPLE_EXTRA, time_ns, weight, frames)
		->metric = info.id;
}

static Profile *mixed(void)
{
	Profile *profile = profile_new();

	add_sample(profile, add_thread(profile, "app", 1, 1), SAMPLE_CPU, 10, 1000, "main spin");
	add_extra(profile, "faults", UNIT_COUNT, 20, 7, "main touch");
	add_extra(profile, "faults", UNIT_COUNT, 30, 5, "main touch");
	add_extra(profile, "heap", UNIT_BYTES, 40, 4096, "main touch");
	g_array_append_vals(profile->cpus, (CpuPlace[]){ { 0, 0, 0 }, { 1, 1, 4 } }, 2);
	return profile;
}

static Profile *through_a_file(const Profile *profile, Span window)
{
	g_autoptr(GBytes) bytes = excerpt_write(profile);
	g_autoptr(Store) store = excerpt_open(bytes, "excerpt", NULL);
	g_autoptr(Query) query = query_new();

	return store_load(store, window, query, NULL);
}

static void assert_folds(const Profile *profile, const char *metric, const char *want)
{
	g_autoptr(GBytes) bytes = folded_write(profile, metric_id(metric));
	g_autofree char *text = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));

	g_assert_cmpstr(text, ==, want);
}

static Query *asking(const char *metric)
{
	Query *query = query_new();

	g_assert_true(!metric || query_set(query, FOR_TOP, "metric", metric, NULL));
	return query;
}

TEST(numbers_never_change)
{
	g_assert_cmpuint(metric_id("cpu"), ==, METRIC_CPU);
	g_assert_cmpuint(metric_id("a"), ==, 0x640c292c); // FNV-1a gives e40c292c.
}

TEST(stay_apart_in_files_and_rollups)
{
	g_autoptr(Profile) first = mixed();
	g_autoptr(Profile) loaded = through_a_file(first, first->window);
	g_autoptr(Profile) rolled = rollup(loaded, 1);
	const Profile *all[] = { first, loaded, rolled };

	each(profile, all) {
		assert_folds(*profile, "wall", "app;main;spin 1000\n");
		assert_folds(*profile, "faults", "app;main;touch 12\n");
		assert_folds(*profile, "heap", "app;main;touch 4096\n");
		g_assert_cmpstr(profile_metric(*profile, metric_id("heap")).unit, ==, UNIT_BYTES);
		g_assert_cmpuint((*profile)->cpus->len, ==, 2);
		g_assert_cmpuint(g_array_index((*profile)->cpus, CpuPlace, 1).core, ==, 4);
	}
}

TEST(are_reported_in_their_unit)
{
	g_autoptr(Profile) profile = mixed();
	g_autoptr(Query) query = asking("heap");
	g_autoptr(GString) text = g_string_new(NULL);

	g_assert_true(query_choose_metric(query, profile, NULL));
	g_autoptr(json_t) json = report_build(&report_top, profile, query);
	g_assert_cmpint(field_number(json, "total"), ==, 4096);
	g_assert_cmpuint(json_array_size(json_object_get(json, "metrics")), ==, METRIC_COUNT + 2);
	report_print(&report_top, json, &(Page){ text, false, 100 });
	assert_contains(text->str, "4.10 kB of heap");
}

TEST(a_file_offers_its_own)
{
	g_autoptr(Profile) profile = profile_new();
	MetricInfo cpu = metric_info("cpu", UNIT_NANOSECONDS),
		   heap = metric_info("heap", UNIT_BYTES);
	g_autoptr(Query) plain = asking(NULL);
	g_autoptr(Query) wrong = asking("blocked");
	g_autoptr(GError) error = NULL;

	heap.is_default = true;
	g_assert_true(profile_add_metric(profile, &cpu, NULL));
	g_assert_true(profile_add_metric(profile, &heap, NULL));
	add_extra(profile, "heap", UNIT_BYTES, 0, 64, "main");
	g_autoptr(Profile) loaded = through_a_file(profile, profile->window);
	g_assert_true(query_choose_metric(plain, loaded, NULL));
	g_assert_cmpuint(plain->metric, ==, heap.id);
	g_assert_false(query_choose_metric(wrong, loaded, &error));
	g_assert_cmpstr(error->message, ==, "metric: \"blocked\" is not one of: cpu, heap");
}

TEST(a_baseline_must_have_it_too)
{
	g_autoptr(Profile) profile = mixed();
	g_autoptr(Query) query = asking("heap");
	g_autoptr(GError) missing = NULL;
	g_autoptr(GError) different = NULL;

	query->baseline = profile_new();
	add_extra(query->baseline, "faults", UNIT_COUNT, 0, 1, "main");
	g_assert_false(query_choose_metric(query, profile, &missing));
	assert_contains(missing->message, "the baseline's");
	add_extra(query->baseline, "heap", UNIT_COUNT, 0, 1, "main");
	g_assert_false(query_choose_metric(query, profile, &different));
	assert_contains(different->message, "in count in the baseline");
}

TEST(are_limited)
{
	g_autoptr(Profile) profile = profile_new();
	g_autofree char *endless = g_strnfill(1000, '\n');

	for (int i = 0; i <= MAX_METRICS; i++) {
		MetricInfo info = metric_info(text_count(i).s, UNIT_COUNT);
		g_assert_cmpint(profile_add_metric(profile, &info, NULL), ==, i < MAX_METRICS);
	}
	g_assert_cmpuint(strlen(metric_info(endless, "").name), ==, MAX_METRIC_BYTES);
	g_assert_null(strchr(metric_info(endless, "").name, endless[0]));
	g_assert_cmpstr(metric_info("cpu", UNIT_COUNT).name, ==, "cpu_count");
}
