// From a store to the report: one cause is one incident, and each user sees their own.
#include "made_up_host.h"
#include "story.h"

#include "incident/journal.h"
#include "incident/kept.h"
#include "report/incident_report.h"
#include "store/history/history.h"

#include <glib/gstdio.h>

enum { FRONT = 10, BACK = 20, OTHER = 30 };
#define FAULT ((Span){ EPOCH_NS + 300 * SECOND, EPOCH_NS + 330 * SECOND })

static void plan_slow(int64_t second, Second *out, void *context)
{
	out->slow = second >= 300 && second < 330 ? 3 : 0;
}

static void plan_calm(int64_t second, Second *out, void *context)
{
}

static void plan_hot(int64_t second, Second *out, void *context)
{
	out->hot = second >= 302 && second < 325 ? 0.5 : 0;
}

// The front's waits are for the back. Another service has a fault of its own at the same time.
static void fill(Store *store)
{
	g_autoptr(GRand) random = seeded_random();

	for (int64_t second = 20; second < 420; second += 5) {
		g_autoptr(Profile) chunk = made_up_chunk(second);
		made_up_add(chunk, random, "front", FRONT, second, plan_slow, NULL);
		array_each(Sample, sample, chunk->samples)
			if (sample->kind == SAMPLE_BLOCKED)
				sample->peer = (SamplePeer){ BACK, BACK, BACK,
							     dict_add_string(chunk->dict, "back") };
		made_up_add(chunk, random, "back", BACK, second, plan_slow, NULL);
		made_up_add(chunk, random, "it's|other", OTHER, second, plan_hot, NULL);
		g_assert_true(store_append(store, chunk, EPOCH_CLOCKS, NULL));
	}
}

static Store *open_filled(const char *name)
{
	g_autofree char *path = scratch_path(name);
	Store *store = store_open(path, STORE_RECORDING, NULL);

	fill(store);
	return store;
}

static json_t *list(Store *store, int64_t viewer, const char *comm)
{
	g_autoptr(Query) query = query_new();
	g_auto(Search) search = { episodes_new() };
	IncidentSource source = {
		store, { EPOCH_NS, EPOCH_NS + HOUR }, .search = &search, .watched_ns = INT64_MAX
	};

	query->viewer = viewer;
	g_assert_true(!comm || query_set(query, FOR_INCIDENTS, "comm", comm, NULL));
	return incident_report_build(&source, query, NULL);
}

static void assert_services(const json_t *report, const char *expected)
{
	g_autoptr(GString) found = g_string_new(NULL);

	json_each(incident, json_object_get(report, "incidents")) {
		json_each(name, json_object_get(incident, "services"))
			g_string_append_printf(found, "%s ", json_string_value(name));
		g_string_append_printf(found, "in %s;", culprit_of(row(incident, "paths", 0)));
	}
	g_assert_cmpstr(found->str, ==, expected);
}

TEST(a_services_name_cannot_steer_the_terminal)
{
	g_autofree char *path = scratch_path("names.dwell");
	g_autoptr(Store) store = store_open(path, STORE_RECORDING, NULL);
	g_autoptr(GRand) random = seeded_random();

	for (int64_t second = 20; second < 420; second += 5) {
		g_autoptr(Profile) chunk = made_up_chunk(second);
		made_up_add(chunk, random, "a\033[2Jb\007", OTHER, second, plan_hot, NULL);
		g_assert_true(store_append(store, chunk, EPOCH_CLOCKS, NULL));
	}
	g_autoptr(json_t) report = list(store, EVERYONE, NULL);
	g_autofree char *text = text_of(&report_incidents, report);
	assert_contains(text, "a\\x1b[2Jb");
	g_assert_null(strpbrk(text, "\033\007"));
}

TEST(one_cause_is_one_incident_and_another_at_that_time_is_another)
{
	g_autoptr(Store) store = open_filled("causes.dwell");
	g_autoptr(json_t) report = list(store, EVERYONE, NULL),
			  selected = list(store, EVERYONE, "front");
	g_autofree char *text = text_of(&report_incidents, report);

	assert_services(report, "it's|other in rehash;back front in query;");
	assert_services(selected, "back front in query;");
	g_assert_cmpstr(field_text(row(report, "incidents", 1), "kind"), ==, "slowdown");
	assert_contains(text,
			"2 incidents; the latest: slowdown, in which it's|other runs in rehash.");
	assert_contains(text, "dwell rank --select '{service_name=\"it'\\''s|other\"}' --since ");
}

// Gives the process's threads the labels of a container named "app" in that pod.
static void put_in_pod(Profile *chunk, uint32_t pid, const char *workload, const char *pod)
{
	Dict *dict = chunk->dict;

	for (uint32_t i = 1; i < dict->threads.count; i++) {
		Thread *thread = (Thread *)dict_thread(dict, i);
		if (thread->pid != pid)
			continue;
		thread->owner = 0;
		thread->labels[LABEL_WORKLOAD] = dict_add_string(dict, workload);
		thread->labels[LABEL_POD] = dict_add_string(dict, pod);
	}
}

TEST(an_incident_is_of_one_workload_and_its_past_outlasts_a_pod)
{
	g_autofree char *path = scratch_path("pods.dwell");
	g_autoptr(Store) store = store_open(path, STORE_RECORDING, NULL);
	g_autoptr(GRand) random = seeded_random();

	for (int64_t second = 20; second < 420; second += 5) {
		g_autoptr(Profile) chunk = made_up_chunk(second);
		uint32_t shop = second < 295 ? FRONT : BACK;
		made_up_add(chunk, random, "app", shop, second, plan_slow, NULL);
		made_up_add(chunk, random, "app", OTHER, second, plan_calm, NULL);
		put_in_pod(chunk, shop, "shop", shop == FRONT ? "shop-old" : "shop-new");
		put_in_pod(chunk, OTHER, "blog", "blog-0");
		g_assert_true(store_append(store, chunk, EPOCH_CLOCKS, NULL));
	}
	g_autoptr(json_t) report = list(store, EVERYONE, NULL);
	g_autofree char *text = text_of(&report_incidents, report);
	assert_services(report, "app in query;");
	assert_contains(text, "app of shop, from");
	assert_contains(text, "--select '{service_name=\"app\",workload=\"shop\"}'");
}

TEST(a_user_sees_only_their_own)
{
	g_autoptr(Store) store = open_filled("users.dwell");
	g_autoptr(json_t) own = list(store, FRONT, NULL), none = list(store, 99, NULL);
	g_autofree char *json = json_dumps(own, 0);

	assert_services(own, "front in query;");
	g_assert_null(strstr(json, "back"));
	assert_services(none, "");
	g_assert_false(field_is_set(none, "all_clear"));
}

TEST(history_that_has_only_minutes_is_searched_to_the_minute)
{
	g_autofree char *folder = scratch_path("minutes");
	g_mkdir(folder, 0700);
	g_autoptr(Store) store = history_open(folder, (Retention){ 1 << 30, SECOND, 100 * HOUR },
					      NULL);
	g_autoptr(Profile) later = made_up_chunk(7200);

	fill(store);
	g_assert_true(store_append(store, later, EPOCH_CLOCKS, NULL));
	while (history_maintain(store, 2 * HOUR, &(int){ 0 }))
		continue;
	g_autoptr(json_t) report = list(store, EVERYONE, "back");
	g_assert_cmpstr(field_text(row(report, "incidents", 0), "start"), ==,
			text_instant(FAULT.start_ns).s);
	g_assert_cmpint(field_number(row(report, "incidents", 0), "length_ns"), ==, MINUTE);
	g_assert_cmpstr(culprit_of(row(row(report, "incidents", 0), "paths", 0)), ==, "query");
}

TEST(kept_detail_is_whole_and_the_oldest_goes_first)
{
	g_autoptr(Store) store = open_filled("kept.dwell");
	g_autoptr(Query) query = query_new();
	g_autofree char *folder = scratch_path("kept");

	g_mkdir(folder, 0700);
	g_assert_true(kept_add(folder, store, span_shift(FAULT, -2 * MINUTE), NULL) &&
		      kept_add(folder, store, FAULT, NULL));
	g_assert_cmpuint(kept_trim(folder, kept_trim(folder, UINT64_MAX) - 1), >, 0);
	g_assert_null(kept_find(folder, span_shift(FAULT, -2 * MINUTE)));
	g_autofree char *path = kept_find(folder, FAULT);
	g_autoptr(Store) kept = store_open(path, STORE_READ, NULL);
	g_autoptr(Profile) original = store_load(store, FAULT, query, NULL),
			   copy = store_load(kept, FAULT, query, NULL);
	g_assert_cmpuint(copy->samples->len, ==, original->samples->len);
}

TEST(the_journal_gives_back_any_name)
{
	g_autoptr(GArray) written = episodes_new(), read = episodes_new();
	g_autofree char *path = scratch_path("journal");
	int64_t since_ns = 0;

	episodes_add(written,
		     &(Episode){ 1, { { " a\n[b]=\\\x1b", "" } }, 7, FAULT, FAULT, 5, true, true },
		     0);
	g_autoptr(GKeyFile) file = journal_format(written, EPOCH_NS);
	g_assert_true(g_key_file_save_to_file(file, path, NULL) &&
		      journal_read(path, read, &since_ns, NULL));
	const Episode *found = (const Episode *)read->data;
	g_assert_cmpuint(read->len, ==, 1);
	g_assert_cmpstr(found->service, ==, " a\n[b]=\\\x1b");
	g_assert_true(found->owner == 7 && found->span.end_ns == FAULT.end_ns && found->is_load &&
		      !found->is_open);
	g_assert_cmpint(since_ns, ==, EPOCH_NS);
}
