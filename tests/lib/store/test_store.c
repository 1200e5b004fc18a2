#include "test.h"

#include "formats/writers.h"
#include "store/chunk/chunk.h"
#include "store/store.h"

#include <zstd.h>

static const Clocks clocks = { 0, 1700000000 * SECOND };
#define ALL ((Span){ 0, INT64_MAX / 2 })

// Second number `index`: two users' processes, one of them the other's child.
static Profile *make_chunk(int index)
{
	Profile *chunk = profile_new();
	int64_t start = index * SECOND;
	g_autofree char *stack = g_strdup_printf("main step%d libc`read", index);
	uint32_t parent = add_thread(chunk, "parent", 10, 10);
	Thread child = { .id = 20, .parent_id = 10, .pid = 20, .tid = 20, .owner = 1000 };

	child.labels[LABEL_COMM] = dict_add_string(chunk->dict, "child");
	add_wait(chunk, parent, start, SECOND, "read", stack);
	add_sample(chunk, parent, SAMPLE_SPAWN, start, 1, "main secret")->peer.id = 20;
	add_sample(chunk, intern_add(&chunk->dict->threads, &child), SAMPLE_CPU, start + 5, 7,
		   "main");
	g_array_append_vals(chunk->accounts,
			    &(Account){ { start, start + SECOND }, { 1, 2, SECOND - 3 }, parent },
			    1);
	chunk->window = (Span){ start, start + SECOND };
	chunk->lost[LOSS_RING_FULL] = 3;
	return chunk;
}

static bool append(Store *store, int index, Clocks when)
{
	g_autoptr(Profile) chunk = make_chunk(index);
	return store_append(store, chunk, when, NULL);
}

static char *make_file(int chunks)
{
	char *path = scratch_path("test.dwell");
	g_autoptr(Store) store = store_open(path, STORE_RECORDING, NULL);

	for (int i = 0; i < chunks; i++)
		g_assert_true(append(store, i, clocks));
	return path;
}

static Profile *load(const char *path, Span window, const Query *query, GError **err)
{
	g_autoptr(Store) store = store_open(path, STORE_READ, err);
	g_autoptr(Query) everything = query_new();
	return store ? store_load(store, window, query ?: everything, err) : NULL;
}

static void assert_folded(const Profile *profile, const char *expected)
{
	g_autoptr(GBytes) text = folded_write(profile, METRIC_WALL);
	g_autofree char *got = g_strndup(g_bytes_get_data(text, NULL), g_bytes_get_size(text));
	g_assert_cmpstr(got, ==, expected);
}

static Span whole(Store *store)
{
	Span span;

	g_assert_true(store_span(store, &span, NULL));
	return span;
}

TEST(a_window_clips_waits_and_shows_gaps)
{
	g_autofree char *path = make_file(2);
	g_autoptr(Store) store = store_open(path, STORE_READ, NULL);
	Span all = whole(store);
	g_autoptr(Profile) profile =
		load(path, (Span){ all.start_ns + SECOND / 4, all.end_ns + SECOND }, NULL, NULL);

	g_assert_cmpint(span_length(all), ==, 2 * SECOND);
	assert_folded(
		profile,
		"child;main 7\nparent;main;step0;read 750000000\nparent;main;step1;read 1000000000\n");
	g_assert_cmpuint(profile->lost[LOSS_RING_FULL], ==, 6);
	g_assert_cmpint(spans_length(profile->gaps), ==, SECOND);
}

TEST(any_two_adjacent_windows_add_up)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < 2000; round++) {
		int64_t start = g_rand_int_range(random, 0, 1000),
			length = g_rand_int_range(random, 1, 1000);
		int64_t edge = g_rand_int_range(random, 0, 2000), sum = 0, weights = 0;
		Account account = { { start, start + length },
				    { g_rand_int_range(random, 0, 1000) } };
		Sample sample = { start, length,
				  .flags = g_rand_boolean(random) ? SAMPLE_SPAN : 0 };
		Span windows[] = { { 0, edge }, { edge, 2000 } };
		each(window, windows) {
			Account part = account;
			Sample piece = sample;
			sum += account_clip(&part, *window) ? (int64_t)part.ns[0] : 0;
			weights += sample_clip(&piece, *window) ? (int64_t)piece.weight : 0;
		}
		g_assert_cmpint(sum, ==, account.ns[0]);
		g_assert_cmpint(weights, ==, length);
	}
}

TEST(a_viewer_gets_nothing_of_other_users_not_even_a_spawning_stack)
{
	g_autofree char *path = make_file(1);
	g_autoptr(Query) query = query_new();

	query->viewer = 1000;
	g_autoptr(Profile) profile = load(path, ALL, query, NULL);
	assert_folded(profile, "child;main 7\n");
	for (guint i = 0; i < profile->dict->strings->len; i++)
		g_assert_null(
			strstr("parent secret step0", i ? dict_string(profile->dict, i) : "none"));
}

TEST(children_widen_a_pid)
{
	g_autofree char *path = make_file(1);
	g_autoptr(Query) query = query_new();

	query->pid = 10;
	g_autoptr(Profile) alone = load(path, ALL, query, NULL);
	assert_folded(alone, "parent;main;step0;read 1000000000\n");
	query->children = true;
	g_autoptr(Profile) processes = load(path, ALL, query, NULL);
	assert_folded(processes, "child;main 7\nparent;main;step0;read 1000000000\n");
}

TEST(a_stepped_clock_moves_the_past_and_a_suspend_leaves_a_gap)
{
	g_autofree char *path = scratch_path("history.dwell");
	g_autoptr(Store) store = store_open(path, STORE_HISTORY, NULL);
	Clocks now = clocks_read();

	append(store, 0, now);
	int64_t start_ns = whole(store).start_ns;
	now.boot_ns -= HOUR;
	append(store, 1, now);
	g_assert_cmpfloat_with_epsilon(whole(store).start_ns - start_ns, -HOUR, 10 * MILLISECOND);
	g_assert_cmpint(span_length(whole(store)), ==, 2 * SECOND);

	now.suspended_ns += MINUTE;
	append(store, 2, now);
	g_autoptr(Profile) profile = load(path, whole(store), NULL, NULL);
	g_assert_cmpfloat_with_epsilon(spans_length(profile->gaps), MINUTE, 10 * MILLISECOND);
}

TEST(a_step_forward_leaves_older_history_at_its_dates)
{
	g_autofree char *path = scratch_path("history.dwell");
	g_autoptr(Store) store = store_open(path, STORE_HISTORY, NULL);
	Clocks now = EPOCH_CLOCKS;

	append(store, 0, now);
	append(store, 7200, now);
	now.boot_ns += HOUR;
	append(store, 7201, now);
	g_autoptr(Profile) profile = load(path, whole(store), NULL, NULL);
	g_assert_cmpint(whole(store).start_ns, ==, EPOCH_NS);
	g_assert_cmpuint(profile->gaps->len, ==, 1);
	g_assert_cmpint(spans_length(profile->gaps), ==, 3 * HOUR - SECOND);
}

TEST(a_file_that_is_not_understood_is_refused_and_left_alone)
{
	static const char *const cases[][2] = {
		{ "PRAGMA user_version = 2",
		  "has format 2, and this dwell reads up to 1; upgrade" },
		{ "PRAGMA application_id = 5", "some other program" },
	};

	each(c, cases) {
		g_autofree char *path = make_file(1);
		g_autofree char *before = NULL;
		g_autofree char *after = NULL;
		g_autoptr(GError) error = NULL;
		gsize size, size_after;
		run_sql(path, (*c)[0]);
		g_file_get_contents(path, &before, &size, NULL);
		g_assert_null(store_open(path, STORE_HISTORY, &error));
		assert_contains(error->message, (*c)[1]);
		g_file_get_contents(path, &after, &size_after, NULL);
		g_assert_cmpmem(before, size, after, size_after);
	}
}

TEST(damage_is_named)
{
	static const char *const changes[] = {
		"UPDATE chunks SET data = substr(data, 1, 40) WHERE id = 2",
		"UPDATE chunks SET dictionary = x'' WHERE id = 1",
		"DELETE FROM chunks WHERE id = 1",
		"UPDATE chunks SET end_ns = -5 WHERE id = 2",
	};

	each(change, changes) {
		g_autofree char *path = make_file(3);
		g_autoptr(GError) error = NULL;
		run_sql(path, *change);
		g_autoptr(Profile) profile = load(path, ALL, NULL, &error);
		g_assert_no_error(error);
		g_assert_cmpuint(profile->samples->len, >=, 6);
		assert_contains((char *)profile->notes->pdata[0], "damage");
	}
}

TEST(a_file_of_which_nothing_is_left_is_refused)
{
	g_autofree char *path = make_file(3);
	g_autoptr(GError) error = NULL;

	run_sql(path,
		"PRAGMA secure_delete = ON; DROP TABLE chunks; CREATE VIEW chunks AS SELECT 1 AS id");
	g_assert_null(load(path, ALL, NULL, &error));
	assert_contains(error->message, "test.dwell is damaged");
}

// Behind the checksum, as someone who means harm would do it.
static GBytes *mutate(GBytes *packed, GRand *random)
{
	char plain[4096], again[8192];
	size_t size = ZSTD_decompress(plain, sizeof(plain), g_bytes_get_data(packed, NULL),
				      g_bytes_get_size(packed));

	for (int changes = g_rand_int_range(random, 0, 3); changes > 0; changes--)
		plain[g_rand_int_range(random, 0, (int)size)] = (char)g_rand_int(random);
	return g_bytes_new(again, ZSTD_compress(again, sizeof(again), plain, size, 1));
}

TEST(a_chunk_that_decodes_at_all_is_safe_to_use)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(Profile) original = make_chunk(1);
	g_autoptr(Dict) written = dict_new();
	DictMark empty = dict_mark(written);
	g_autoptr(DictMap) map = dictmap_new(original->dict, written, 0);
	g_autoptr(GBytes) data = chunk_encode(original, map);
	g_autoptr(GBytes) dictionary = chunk_encode_dictionary(written, empty, &(SegmentInfo){});
	int refused = 0, rounds = 4000;

	for (int round = 0; round < rounds; round++) {
		g_autoptr(GBytes) bad_dictionary = mutate(dictionary, random);
		g_autoptr(GBytes) bad_data = mutate(data, random);
		g_autoptr(Dict) shared = dict_new();
		g_autoptr(Profile) chunk = chunk_decode_dictionary(bad_dictionary, shared, NULL) ?
						   chunk_decode(bad_data, shared, CHUNK_WHOLE,
								NULL) :
						   NULL;
		refused += !chunk;
		if (!chunk)
			continue;
		dict_unref(chunk->dict);
		chunk->dict = g_steal_pointer(&shared);
		g_bytes_unref(folded_write(chunk, METRIC_WALL));
		g_bytes_unref(pprof_write(chunk, METRIC_WALL, chunk->notes));
	}
	g_assert_cmpint(refused, >, rounds / 10);
	g_assert_cmpint(refused, <, rounds * 9 / 10);
}

// The one CPU of a small host has the numbers 0, 0 and 0.
TEST(a_table_of_nothing_but_zeroes_is_read_back)
{
	g_autofree char *path = scratch_path("test.dwell");
	g_autoptr(Store) store = store_open(path, STORE_RECORDING, NULL);
	g_autoptr(Profile) chunk = make_chunk(0);
	g_autoptr(Query) query = query_new();

	g_array_set_size(chunk->cpus, 1);
	g_assert_true(store_append(store, chunk, clocks, NULL));
	g_autoptr(Profile) profile = store_load(store, ALL, query, NULL);
	g_assert_cmpuint(profile->cpus->len, ==, 1);
	g_assert_cmpuint(profile->samples->len, ==, 3);
}
