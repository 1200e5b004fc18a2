// A few minutes of a busy host, in full detail and rolled up.
#include "test.h"

#include "report/report.h"
#include "store/history/history.h"
#include "store/rollup/rollup.h"

#include <glib/gstdio.h>

#define CHUNK_NS (5 * SECOND)
#define TICK_NS (10 * MILLISECOND)
#define MINUTES 3
#define STALL_AT_NS (100 * SECOND)
#define STALL_NS (300 * MILLISECOND)
#define BATCH ((Span){ 40 * SECOND, 130 * SECOND })

static void add_account(Profile *chunk, uint32_t thread, Span span, int state)
{
	Account account = { span, .thread = thread };

	account.ns[state] = span_length(span);
	g_array_append_val(chunk->accounts, account);
}

// Requests of five ticks, each with many different leaves. One stalls.
static void add_server(Profile *chunk, Span window, GRand *random)
{
	uint32_t thread = add_thread(chunk, "server", 1, 1);

	add_account(chunk, thread, window, STATE_RUNNING);
	for (int64_t at = window.start_ns; at < window.end_ns; at += TICK_NS) {
		g_autofree char *stack = g_strdup_printf("main handle %s leaf%d",
							 at / TICK_NS % 6 < 4 ? "parse" : "reply",
							 g_rand_int_range(random, 0, 2000));
		if (span_holds((Span){ STALL_AT_NS, STALL_AT_NS + STALL_NS }, at))
			add_sample(chunk, thread, SAMPLE_CPU, at, TICK_NS, "main handle rehash");
		else if (at / TICK_NS % 6 == 5)
			add_wait(chunk, thread, at, TICK_NS, "epoll_wait", "main libc`epoll_wait");
		else
			add_sample(chunk, thread, SAMPLE_CPU, at, TICK_NS, stack);
	}
}

// One wait that outlasts two minutes' edges, stored as the daemon does, a part in each chunk.
static void add_batch(Profile *chunk, Span window)
{
	uint32_t thread = add_thread(chunk, "batch", 2, 2);
	bool is_locked = span_holds(BATCH, window.start_ns);
	Sample *part = add_wait(chunk, thread, window.start_ns, CHUNK_NS,
				is_locked ? "flock" : "pause",
				is_locked ? "main export libc`flock" : "main libc`pause");
	int64_t start_ns = is_locked			    ? BATCH.start_ns :
			   window.start_ns < BATCH.start_ns ? 0 :
							      BATCH.end_ns;

	part->waited_ns = window.start_ns - start_ns;
	part->flags |= SAMPLE_OPEN | (part->waited_ns ? SAMPLE_CONTINUES : 0);
	add_account(chunk, thread, window, STATE_BLOCKED);
}

static void add_compilers(Profile *chunk, Span window)
{
	for (int64_t at = window.start_ns; at < window.end_ns; at += 5 * TICK_NS) {
		uint32_t pid = 100 + at / TICK_NS;
		Thread thread = { .id = pid, .start_ns = at, .pid = pid, .tid = pid };
		thread.labels[LABEL_COMM] = dict_add_string(chunk->dict, "cc1");
		uint32_t index = intern_add(&chunk->dict->threads, &thread);
		add_sample(chunk, index, SAMPLE_CPU, at, TICK_NS, "main compile");
		add_account(chunk, index, (Span){ at, at + TICK_NS }, STATE_RUNNING);
		g_array_append_vals(chunk->exits, &(Exit){ at + TICK_NS, index }, 1);
	}
}

static void no_trouble(const char *message)
{
	g_error("%s", message);
}

static Store *busy_host(void)
{
	static Store *store;
	if (store)
		return store;

	g_autofree char *directory = scratch_path("state");
	g_autoptr(GRand) random = seeded_random();
	g_mkdir(directory, 0700);
	store = history_open(directory, (Retention){ 1 << 30, 48 * HOUR, 48 * HOUR }, no_trouble);
	for (Span window = { 0, CHUNK_NS }; window.end_ns <= MINUTES * MINUTE;
	     window = span_shift(window, CHUNK_NS)) {
		g_autoptr(Profile) chunk = profile_new();
		add_server(chunk, window, random);
		add_batch(chunk, window);
		add_compilers(chunk, window);
		chunk->window = window;
		chunk->lost[LOSS_RING_FULL] = 1;
		g_assert_true(store_append(store, chunk, EPOCH_CLOCKS, NULL));
	}
	while (history_maintain(store, HOUR, &(int){ 0 }))
		;
	return store;
}

static Profile *load(Query *query, Detail detail, const char *comm, Span window)
{
	query->detail = detail;
	if (comm)
		query_set(query, FOR_RANK, "comm", comm, NULL);
	return store_load(busy_host(), span_shift(window, EPOCH_NS), query, NULL);
}

static json_t *ask_for(const Report *report, Detail detail, const char *comm, Span window)
{
	g_autoptr(Query) query = query_new();
	g_autoptr(Profile) profile = load(query, detail, comm, window);

	return report_build(report, profile, query);
}

static json_t *ask(const Report *report, Detail detail, const char *comm)
{
	return ask_for(report, detail, comm, (Span){ 0, MINUTES * MINUTE });
}

static const json_t *node_of(const json_t *tree, const char *function)
{
	json_each(node, json_object_get(tree, "nodes"))
		if (!strcmp(field_text(node, "function"), function))
			return node;
	g_error("no node for %s", function);
}

static void assert_same(const json_t *a, const json_t *b, const char *key)
{
	g_autofree char *left = json_dumps(json_object_get(a, key), JSON_ENCODE_ANY);
	g_autofree char *right = json_dumps(json_object_get(b, key), JSON_ENCODE_ANY);

	g_assert_nonnull(left);
	g_assert_cmpstr(left, ==, right);
}

static const Detail rolled[] = { DETAIL_MINUTE, DETAIL_HOUR };

TEST(totals_stay_exact_and_callers_nearly)
{
	g_autoptr(json_t) full = ask(&report_tree, DETAIL_FULL, NULL);

	each(detail, rolled) {
		g_autoptr(json_t) tree = ask(&report_tree, *detail, NULL);
		assert_same(tree, full, "total");
		assert_same(tree, full, "states");
		assert_same(json_object_get(tree, "quality"), json_object_get(full, "quality"),
			    "lost");
		assert_same(json_object_get(tree, "quality"), json_object_get(full, "quality"),
			    "idle_hidden_ns");
		double parse = (double)field_number(node_of(full, "parse"), "cost");
		g_assert_cmpfloat_with_epsilon(field_number(node_of(tree, "parse"), "cost"), parse,
					       parse / 100);
		g_assert_cmpint(field_number(json_object_get(tree, "window"), "resolution"), ==,
				*detail == DETAIL_HOUR ? HOUR : MINUTE);
	}
}

TEST(a_rollup_has_far_fewer_samples_and_threads)
{
	g_autoptr(Query) query = query_new();
	g_autoptr(Profile) full = load(query, DETAIL_FULL, NULL, (Span){ 0, HOUR });
	g_autoptr(Profile) hour = load(query, DETAIL_HOUR, NULL, (Span){ 0, HOUR });
	g_autoptr(json_t) threads = ask(&report_threads, DETAIL_HOUR, "cc1");
	int64_t cpu_ns = 0, merged = 0;

	g_assert_cmpuint(hour->samples->len, <, full->samples->len / 10);
	json_each(thread, json_object_get(threads, "threads")) {
		cpu_ns += field_number(thread, "cpu_ns");
		merged += field_is_set(thread, "merged");
	}
	g_assert_cmpint(cpu_ns, ==, MINUTES * MINUTE / 5);
	g_assert_cmpint(merged, ==, 1);
	g_assert_cmpuint(json_array_size(json_object_get(threads, "threads")), ==, 201);
}

TEST(runs_keep_their_number_and_their_longest_across_minutes)
{
	static const char *const cases[][2] = { { "server", "main" },
						{ "server", "handle" },
						{ "server", "rehash" },
						{ "batch", "export" },
						{ "batch", "flock" } };

	each(c, cases) {
		g_autoptr(json_t) full = ask(&report_tree, DETAIL_FULL, (*c)[0]);
		each(detail, rolled) {
			g_autoptr(json_t) tree = ask(&report_tree, *detail, (*c)[0]);
			assert_same(node_of(tree, (*c)[1]), node_of(full, (*c)[1]), "runs");
			assert_same(node_of(tree, (*c)[1]), node_of(full, (*c)[1]), "longest_ns");
		}
	}
}

TEST(a_stall_and_a_long_wait_are_still_found_at_their_time)
{
	each(detail, rolled) {
		g_autoptr(json_t) stall =
			ask_for(&report_tree, *detail, "server",
				(Span){ STALL_AT_NS - SECOND, STALL_AT_NS + SECOND });
		g_assert_cmpint(field_number(node_of(stall, "rehash"), "cost"), ==, STALL_NS);
		g_autoptr(json_t) threads = ask_for(&report_threads, *detail, "batch",
						    (Span){ 0, 125 * SECOND });
		g_assert_cmpint(field_number(json_array_get(json_object_get(threads, "threads"), 0),
					     "waiting_ns"),
				==, 125 * SECOND - BATCH.start_ns);
	}
}

static bool add_piece(void *total, Profile *piece, GError **err)
{
	array_each(const Sample, sample, piece->samples)
		*(uint64_t *)total += sample->weight;
	return true;
}

TEST(adjacent_windows_of_a_rollup_add_up)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(Query) query = query_new();
	uint64_t whole = 0;

	store_each(busy_host(), (Span){ EPOCH_NS, EPOCH_NS + HOUR }, query, add_piece, &whole,
		   NULL);
	for (int round = 0; round < 10; round++) {
		int64_t edge_ns = EPOCH_NS +
				  g_rand_int_range(random, 0, MINUTES * 60000) * MILLISECOND;
		uint64_t parts = 0;
		query->detail = rolled[round % 2];
		store_each(busy_host(), (Span){ EPOCH_NS, edge_ns }, query, add_piece, &parts,
			   NULL);
		store_each(busy_host(), (Span){ edge_ns, EPOCH_NS + HOUR }, query, add_piece,
			   &parts, NULL);
		g_assert_cmpuint(parts, ==, whole);
	}
}

static uint64_t stored_runs(const Profile *profile, const char *stack)
{
	uint64_t count = 0;

	array_each(const StoredRun, stored, profile->runs) {
		g_autofree char *text = stack_text(profile->dict, stored->run.stack);
		count += strcmp(text, stack) == 0 ? stored->run.count : 0;
	}
	return count;
}

// The second function passes the limit on rows, which leaves none for the third.
TEST(with_many_threads_a_function_has_all_its_runs_or_none)
{
	g_autoptr(Profile) profile = profile_new();

	for (uint32_t tid = 1; tid <= 4500; tid++) {
		uint32_t thread = add_thread(profile, "pool", 1, tid);
		Account account = { .span = { 0, MINUTE }, .thread = thread };
		const char *stack = tid <= 2000 ? "first" : tid <= 3500 ? "second" : "third";
		g_array_append_val(profile->accounts, account);
		add_wait(profile, thread, SECOND, SECOND, "read", stack);
	}
	profile->window = (Span){ 0, MINUTE };
	g_autoptr(Profile) minute = rollup(profile, 1);
	g_assert_cmpuint(stored_runs(minute, "first"), ==, 2000);
	g_assert_cmpuint(stored_runs(minute, "second"), ==, 1500);
	g_assert_cmpuint(stored_runs(minute, "third"), ==, 0);
}
