// Files that releases wrote. Each must open, whole, in every later one: never change or replace
// them.
#include "test.h"

#include "report/report.h"
#include "store/excerpt.h"
#include "store/history/history.h"

#include <glib/gstdio.h>

// Two minutes of a web server and its child: the first rolled up, the second in full detail.
#define FORMAT_1 "tests/data/format-1.dwell"
// Random rows, which take every rule of prediction.
#define FORMAT_1_PREDICTED "tests/data/format-1-predicted.dwell"

static json_t *ask(Store *store, const Report *report, Detail detail)
{
	g_autoptr(Query) query = query_new();
	Span all;

	query->detail = detail;
	query->metric = report->metric;
	g_assert_true(store_span(store, &all, NULL));
	g_autoptr(Profile) profile = store_load(store, all, query, NULL);
	return report_build(report, profile, query);
}

// Keys and indexes are separated by dots.
static void assert_at(const json_t *json, const char *path, const char *expected)
{
	g_auto(GStrv) steps = g_strsplit(path, ".", 0);

	for (char **step = steps; *step; step++)
		json = json_is_array(json) ?
			       json_array_get(json, g_ascii_strtoull(*step, NULL, 10)) :
			       json_object_get(json, *step);
	g_autofree char *found = json_dumps(json, JSON_ENCODE_ANY | JSON_COMPACT);
	g_autofree char *left = g_strconcat(path, "=", found, NULL);
	g_autofree char *right = g_strconcat(path, "=", expected, NULL);
	g_assert_cmpstr(left, ==, right);
}

static void assert_format_1(Store *store, Detail detail)
{
	g_autoptr(json_t) rank = ask(store, &report_rank, detail);
	g_autoptr(json_t) threads = ask(store, &report_threads, detail);
	g_autoptr(json_t) syscalls = ask(store, &report_syscalls, detail);
	g_autoptr(json_t) labels = ask(store, &report_labels, detail);

	assert_at(rank, "window.start", "\"2023-11-14T22:59:00.000000000Z\"");
	assert_at(rank, "window.captured_ns", "120000000000");
	assert_at(rank, "quality.lost.ring_full", "24");
	assert_at(rank, "quality.idle_hidden_ns", "48000000000");
	assert_at(rank, "paths.0.blocked_ns", "48000000000");
	assert_at(rank, "paths.0.frames.1.function", "\"save\"");
	assert_at(rank, "paths.0.frames.1.line", "42");
	assert_at(rank, "paths.0.frames.1.runs", "24");
	assert_at(rank, "paths.1.cpu_ns", "24000000000");
	assert_at(threads, "threads.0.cpu_ns", "24000000000");
	assert_at(threads, "threads.0.argv", "[\"web\",\"--port=80\"]");
	assert_at(threads, "threads.1.exit_status", "3");
	assert_at(threads, "threads.1.spawn_stack.1.function", "\"start_helper\"");
	assert_at(syscalls, "syscalls.0.name", "\"fsync\"");
	assert_at(syscalls, "syscalls.0.count", "24");
	assert_at(labels, "labels.unit", "[\"web.service\"]");
}

static void no_trouble(const char *message)
{
	g_error("%s", message);
}

TEST(format_1_opens_as_a_file_and_goes_on_as_a_history)
{
	g_autofree char *directory = scratch_path("state");
	g_autofree char *path = g_build_filename(directory, "history.dwell", NULL);
	g_autofree char *bytes = NULL;
	gsize size;

	g_mkdir(directory, 0700);
	g_assert_true(g_file_get_contents(FORMAT_1, &bytes, &size, NULL));
	g_assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
	Store *store = store_open(path, STORE_READ, NULL);
	assert_format_1(store, DETAIL_FULL);
	g_autoptr(Query) query = query_new();
	g_autoptr(Profile) whole = store_load(
		store, (Span){ EPOCH_NS + 59 * MINUTE, EPOCH_NS + 61 * MINUTE }, query, NULL);
	g_autoptr(GBytes) cut = excerpt_write(whole);
	g_autoptr(Store) copy = excerpt_open(cut, "copy", NULL);
	assert_format_1(copy, DETAIL_FULL);
	store_close(store);

	store = history_open(directory, (Retention){ 1 << 30, HOUR, 1000 * HOUR }, no_trouble);
	for (int64_t now_ns = 0; now_ns <= 10 * HOUR; now_ns += 10 * HOUR)
		while (history_maintain(store, now_ns, &(int){ 0 }))
			;
	for (Detail detail = DETAIL_AUTO; detail <= DETAIL_HOUR; detail++)
		assert_format_1(store, detail);
	store_close(store);
}

TEST(predicted_tables_keep_their_values)
{
	g_autoptr(Store) store = store_open(FORMAT_1_PREDICTED, STORE_READ, NULL);
	g_autoptr(Query) query = query_new();
	g_autoptr(Profile) profile = store_load(store, (Span){ EPOCH_NS, EPOCH_NS + 2 * HOUR },
						query, NULL);
	uint64_t times = 0, weights = 0, waited = 0, stacks = 0, blocked = 0, lengths = 0;

	array_each(const Sample, sample, profile->samples) {
		g_autofree char *text = stack_text(profile->dict, sample->stack);
		times += sample->time_ns - EPOCH_NS;
		weights += sample->weight;
		waited += sample->waited_ns % MINUTE;
		stacks += g_str_hash(text);
	}
	array_each(const Account, account, profile->accounts) {
		blocked += account->ns[STATE_BLOCKED];
		lengths += span_length(account->span);
	}
	g_assert_cmpuint(times, ==, 74127752169000);
	g_assert_cmpuint(weights, ==, 2175247751000);
	g_assert_cmpuint(waited, ==, 1648959651000);
	g_assert_cmpuint(stacks, ==, 248105235552);
	g_assert_cmpuint(blocked, ==, 987768229000);
	g_assert_cmpuint(lengths, ==, 2802999920000);
}
