#include "test.h"

#include "formats/writers.h"

#include "pprof.pb-c.h"

#include <zlib.h>

static void free_pprof(Pprof__Profile *pprof)
{
	pprof__profile__free_unpacked(pprof, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pprof__Profile, free_pprof)

static void assert_valid(const Pprof__Profile *pprof)
{
	for (size_t i = 0; i < pprof->n_string_table; i++) {
		g_assert_true(g_utf8_validate(pprof->string_table[i], -1, NULL));
		g_assert_cmpint(!*pprof->string_table[i], ==, !i);
	}
	for (size_t i = 0; i < pprof->n_function; i++)
		g_assert_true(pprof->function[i]->id == i + 1 && pprof->function[i]->name);
	for (size_t i = 0; i < pprof->n_mapping; i++)
		g_assert_true(pprof->mapping[i]->id == i + 1 && pprof->mapping[i]->has_functions);
	for (size_t i = 0; i < pprof->n_location; i++) {
		const Pprof__Location *location = pprof->location[i];
		g_assert_true(location->id == i + 1 && location->n_line &&
			      location->mapping_id <= pprof->n_mapping);
		for (size_t l = 0; l < location->n_line; l++)
			g_assert_cmpuint(location->line[l]->function_id - 1, <, pprof->n_function);
	}
	for (size_t i = 0; i < pprof->n_sample; i++) {
		const Pprof__Sample *sample = pprof->sample[i];
		g_assert_true(sample->n_location_id && sample->n_value == pprof->n_sample_type);
		for (size_t l = 0; l < sample->n_location_id; l++)
			g_assert_cmpuint(sample->location_id[l] - 1, <, pprof->n_location);
	}
	g_assert_cmpint(pprof->default_sample_type, ==,
			pprof->sample_type[pprof->n_sample_type - 1]->type);
	g_assert_cmpint(pprof->period, >, 0);
}

static Pprof__Profile *to_pprof(const Profile *profile, Metric metric)
{
	g_autoptr(GBytes) packed = pprof_write(profile, metric, profile->notes);
	uint8_t plain[8192];
	z_stream stream = { .next_in = (void *)g_bytes_get_data(packed, NULL),
			    .avail_in = g_bytes_get_size(packed),
			    .next_out = plain,
			    .avail_out = sizeof(plain) };

	inflateInit2(&stream, 16 + MAX_WBITS);
	g_assert_cmpint(inflate(&stream, Z_FINISH), ==, Z_STREAM_END);
	inflateEnd(&stream);
	Pprof__Profile *pprof = pprof__profile__unpack(NULL, stream.total_out, plain);
	assert_valid(pprof);
	return pprof;
}

TEST(an_empty_window_is_valid_pprof_with_its_reason)
{
	g_autoptr(Profile) profile = profile_new();

	profile_note(profile, "why");
	g_autoptr(Pprof__Profile) pprof = to_pprof(profile, METRIC_SPAWN);
	g_assert_cmpuint(pprof->n_sample, ==, 0);
	g_assert_cmpstr(pprof->string_table[pprof->comment[0]], ==, "why");
}

TEST(pprof_takes_odd_samples)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t cut_in_a_character = add_thread(profile, "caf\xc3", 1, 1);

	add_sample(profile, cut_in_a_character, SAMPLE_CPU, 0, 1ULL << 40, "");
	add_sample(profile, cut_in_a_character, SAMPLE_CPU, 1, 1, "");
	add_wait(profile, cut_in_a_character, 2, 5, "read", "main");
	g_autoptr(Pprof__Profile) pprof = to_pprof(profile, METRIC_CPU);
	g_assert_cmpuint(pprof->n_sample, ==, 1);
	g_assert_cmpint(pprof->sample[0]->value[0], ==, 2);
	g_assert_cmpint(pprof->sample[0]->value[1], ==, (1LL << 40) + 1);
}

TEST(an_inline_chain_is_one_location_innermost_first)
{
	g_autoptr(Profile) profile = profile_new();
	Sample *sample = add_sample(profile, add_thread(profile, "app", 1, 1), SAMPLE_CPU, 0, 1,
				    "main:1 outer:2");
	Frame inner = *dict_frame(profile->dict, dict_stack(profile->dict, sample->stack)->frame);

	inner.function = dict_add_string(profile->dict, "inner");
	inner.line = 3;
	inner.flags = FRAME_INLINED;
	sample->stack = dict_add_call(profile->dict, sample->stack, &inner);
	g_autoptr(Pprof__Profile) pprof = to_pprof(profile, METRIC_CPU);
	g_assert_cmpuint(pprof->sample[0]->n_location_id, ==, 2);
	const Pprof__Location *leaf = pprof->location[pprof->sample[0]->location_id[0] - 1];
	g_assert_cmpuint(leaf->n_line, ==, 2);
	g_assert_cmpint(leaf->line[0]->line, ==, 3);
	g_assert_cmpint(leaf->line[1]->line, ==, 2);
}

TEST(folded_merges_lines_and_no_name_breaks_it)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t thread = add_thread(profile, "a;b\nc 5", 1, 1);
	const char *expected = "a:b\\x0ac 5;main;x:y;vfs_read_[k] 5\n";

	add_sample(profile, thread, SAMPLE_CPU, 0, 2, "main:1 x;y k`vfs_read");
	add_wait(profile, thread, 1, 3, "read", "main:2 x;y k`vfs_read")->flags |= SAMPLE_IDLE;
	g_autoptr(GBytes) text = folded_write(profile, METRIC_WALL);
	g_assert_cmpmem(g_bytes_get_data(text, NULL), g_bytes_get_size(text), expected,
			strlen(expected));
}

// The sum of the main value over the samples that have the label.
static int64_t sum_with_label(const Pprof__Profile *pprof, const char *key, const char *value)
{
	int64_t sum = 0;

	for (size_t i = 0; i < pprof->n_sample; i++) {
		const Pprof__Sample *sample = pprof->sample[i];
		for (size_t l = 0; l < sample->n_label; l++)
			if (!strcmp(pprof->string_table[sample->label[l]->key], key) &&
			    !strcmp(pprof->string_table[sample->label[l]->str], value))
				sum += sample->value[sample->n_value - 1];
	}
	return sum;
}

TEST(each_pprof_sample_says_whether_it_is_idle)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);

	add_sample(profile, thread, SAMPLE_CPU, 0, 1, "main");
	add_wait(profile, thread, 1, 20, "futex", "main wait");
	add_wait(profile, thread, 21, 300, "futex", "main wait")->flags |= SAMPLE_IDLE;
	g_autoptr(Pprof__Profile) pprof = to_pprof(profile, METRIC_WALL);
	g_assert_cmpint(sum_with_label(pprof, "idle", "false"), ==, 21);
	g_assert_cmpint(sum_with_label(pprof, "idle", "true"), ==, 300);
}

// Parca multiplies a value of the type samples/count by the period, and shows that as time.
TEST(only_cpu_samples_are_offered_as_so_many_periods)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);
	MetricInfo faults = metric_info("faults", UNIT_COUNT);

	profile->period_ns = 20 * MILLISECOND;
	metric_set_event(&faults, "page-faults", 100);
	profile_add_metric(profile, &faults, NULL);
	add_sample(profile, thread, SAMPLE_CPU, 0, profile->period_ns, "main");
	add_sample(profile, thread, SAMPLE_RUNNABLE, 0, 5, "main");
	add_sample(profile, thread, SAMPLE_SPAWN, 0, 1, "main");
	add_sample(profile, thread, SAMPLE_EXTRA, 0, 37, "main")->metric = faults.id;
	add_wait(profile, thread, 1, 9 * SECOND, "read", "main");
	g_autoptr(GArray) metrics = profile_metrics(profile);
	g_assert_cmpuint(metrics->len, ==, METRIC_COUNT + 1);
	array_each(const MetricInfo, info, metrics) {
		g_autoptr(Pprof__Profile) pprof = to_pprof(profile, info->id);
		g_assert_cmpuint(pprof->n_sample_type, ==, 2);
		g_assert_cmpstr(pprof->string_table[pprof->sample_type[0]->type], ==,
				info->id == METRIC_CPU ? "samples" : "records");
		g_assert_cmpstr(pprof->string_table[pprof->sample_type[1]->type], ==, info->name);
		if (info->id == METRIC_CPU)
			g_assert_cmpint(pprof->sample[0]->value[0] * pprof->period, ==,
					pprof->sample[0]->value[1]);
	}
}

TEST(a_metric_named_like_the_count_is_written_once)
{
	g_autoptr(Profile) profile = profile_new();
	MetricInfo records = metric_info("records", UNIT_COUNT);

	profile_add_metric(profile, &records, NULL);
	g_autoptr(Pprof__Profile) pprof = to_pprof(profile, records.id);
	g_assert_cmpuint(pprof->n_sample_type, ==, 1);
}
