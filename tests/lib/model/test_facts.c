// What a sample says about itself must reach every place that samples go to.
#include "test.h"

#include "convert/import.h"
#include "formats/writers.h"
#include "report/report.h"
#include "report/web/bundle.h"
#include "store/chunk/chunk.h"
#include "store/chunk/message.h"
#include "store/excerpt.h"
#include "store/rollup/rollup.h"

#include "chunk.pb-c.h"

#define TASK_ID 0xc000123400ULL
#define WINDOW ((Span){ 0, MINUTE })

// One long wait of a task, and many short ones at one stack on two files.
static Profile *waits_of_tasks(Language language)
{
	Profile *profile = profile_new();
	uint32_t thread = add_thread(profile, "shop", 1, 1);
	Frame frame = { .function = dict_add_string(profile->dict, "query"), .language = language };
	Sample *wait = add_wait(profile, thread, SECOND, SECOND, "read", "main");

	wait->stack = dict_add_call(profile->dict, wait->stack, &frame);
	wait->task_id = TASK_ID;
	wait->waiting_on = dict_add_string(profile->dict, "10.0.0.1:5432");
	for (int i = 0; i < 30; i++) {
		wait = add_sample(profile, thread, SAMPLE_BLOCKED, (3 + i) * SECOND, MILLISECOND,
				  "main load");
		wait->waiting_on = dict_add_string(profile->dict, i % 3 ? "/srv/a" : "/srv/b");
	}
	profile->window = WINDOW;
	return profile;
}

static uint64_t time_on(const Profile *profile, const char *waiting_on, uint64_t task_id)
{
	uint64_t ns = 0;

	array_each(const Sample, sample, profile->samples)
		if (metric_counts(METRIC_WALL, sample) && sample->task_id == task_id &&
		    !strcmp(dict_string(profile->dict, sample->waiting_on), waiting_on))
			ns += sample->weight;
	return ns;
}

static void assert_facts(const Profile *profile)
{
	g_assert_cmpuint(time_on(profile, "10.0.0.1:5432", TASK_ID), ==, SECOND);
	g_assert_cmpuint(time_on(profile, "/srv/a", 0), ==, 20 * MILLISECOND);
	g_assert_cmpuint(time_on(profile, "/srv/b", 0), ==, 10 * MILLISECOND);
}

static Language language_of_task(const Profile *profile)
{
	array_each(const Sample, sample, profile->samples)
		if (sample->task_id)
			return dict_frame(profile->dict,
					  dict_stack(profile->dict, sample->stack)->frame)
				->language;
	g_assert_not_reached();
}

static Profile *load_all(Store *store)
{
	g_autoptr(Query) query = query_new();
	g_autoptr(GError) error = NULL;
	Span all;

	g_assert_true(store_span(store, &all, NULL));
	Profile *profile = store_load(store, all, query, &error);
	g_assert_no_error(error);
	return profile;
}

static Profile *through_a_file(Language language)
{
	g_autofree char *path = scratch_path("facts.dwell");
	g_autoptr(Profile) chunk = waits_of_tasks(language);
	Store *written = store_open(path, STORE_RECORDING, NULL);

	g_assert_true(store_append(written, chunk, EPOCH_CLOCKS, NULL));
	store_close(written);
	g_autoptr(Store) store = store_open(path, STORE_READ, NULL);
	return load_all(store);
}

TEST(survive_store_rollup_excerpt_and_pprof)
{
	g_autoptr(Profile) stored = through_a_file(LANGUAGE_GO);
	assert_facts(stored);

	g_autoptr(Profile) rolled = rollup(stored, 1);
	g_assert_cmpuint(rolled->samples->len, ==, 3);
	assert_facts(rolled);

	g_autoptr(GBytes) excerpt = excerpt_write(rolled);
	g_autoptr(Store) store = excerpt_open(excerpt, "excerpt", NULL);
	g_autoptr(Profile) cut = load_all(store);
	assert_facts(cut);
	g_assert_cmpint(language_of_task(cut), ==, LANGUAGE_GO);

	g_autoptr(GBytes) pprof = pprof_write(cut, METRIC_WALL, cut->notes);
	g_autofree char *path = scratch_file("facts.pb.gz", g_bytes_get_data(pprof, NULL),
					     (gssize)g_bytes_get_size(pprof));
	g_autoptr(Store) opened = import_open(path, NULL, NULL);
	g_autoptr(Profile) imported = load_all(opened);
	assert_facts(imported);
}

TEST(a_later_releases_language_is_unknown)
{
	g_autoptr(Profile) stored = through_a_file(LANGUAGE_COUNT);
	g_assert_cmpint(language_of_task(stored), ==, LANGUAGE_UNKNOWN);
}

TEST(the_page_gets_a_column_only_for_what_is_known)
{
	g_autoptr(Profile) profile = waits_of_tasks(LANGUAGE_GO);
	g_autoptr(Query) query = query_new();

	g_array_set_size(profile->samples, 2);
	g_autoptr(json_t) with = report_build(&report_samples, profile, query);
	const json_t *samples = json_object_get(with, "samples");
	size_t first = strtoul(field_text(samples, "waiting_on"), NULL, 10);
	g_assert_cmpstr(json_string_value(json_array_get(json_object_get(with, "strings"), first)),
			==, "10.0.0.1:5432");

	g_array_remove_index(profile->samples, 0);
	g_array_index(profile->samples, Sample, 0).waiting_on = 0;
	g_autoptr(json_t) without = report_build(&report_samples, profile, query);
	g_assert_null(json_object_get(json_object_get(without, "samples"), "waiting_on"));
}

TEST(an_unused_fact_takes_no_room)
{
	g_autoptr(Profile) profile = waits_of_tasks(LANGUAGE_GO);
	g_autoptr(Dict) shared = dict_new();
	g_autoptr(DictMap) map = dictmap_new(profile->dict, shared, 0);

	g_array_remove_index(profile->samples, 0);
	g_autoptr(GBytes) packed = chunk_encode(profile, map);
	g_autoptr(ProtobufCMessage) chunk = message_unpack(packed, &dwell__chunk__descriptor, NULL);
	g_autofree uint8_t *plain = g_malloc(protobuf_c_message_get_packed_size(chunk));
	size_t size = protobuf_c_message_pack(chunk, plain);
	g_assert_nonnull(memmem(plain, size, "waiting_on", strlen("waiting_on")));
	g_assert_null(memmem(plain, size, "task_id", strlen("task_id")));
}
