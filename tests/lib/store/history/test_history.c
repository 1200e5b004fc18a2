// pytest: slow
#include "disk.h"
#include "test.h"

#include "store/history/history.h"
#include "store/parcel.h"

#include <glib/gstdio.h>

#define CHUNK_NS (5 * SECOND)
#define CHUNKS_AN_HOUR (HOUR / CHUNK_NS)

#define ALL ((Span){ 0, INT64_MAX / 2 })
#define ROOMY ((Retention){ 1 << 30, 48 * HOUR, 1000 * HOUR })

static GString *logged;

static void log_line(const char *message)
{
	g_string_append_printf(logged, "%s\n", message);
}

static char *new_directory(void)
{
	char *path = scratch_path("state");

	g_assert_cmpint(g_mkdir(path, 0700), ==, 0);
	return path;
}

static Store *open_history(const char *directory, Retention retention)
{
	logged = logged ? g_string_truncate(logged, 0) : g_string_new(NULL);
	return history_open(directory, retention, log_line);
}

// Chunk number index weighs 1 << (index % 40), so a total tells which of the first 40 it holds.
static void append_wide(Store *store, int64_t index, int names)
{
	g_autoptr(Profile) chunk = profile_new();
	uint32_t thread = add_thread(chunk, "app", 1, 1);

	add_sample(chunk, thread, SAMPLE_CPU, index * CHUNK_NS, 1ULL << index % 40, "main work");
	for (int i = 0; i < names; i++) {
		g_autofree char *name = g_uuid_string_random();
		add_sample(chunk, thread, SAMPLE_POINT, index * CHUNK_NS, 0, name);
	}
	chunk->window = (Span){ index * CHUNK_NS, (index + 1) * CHUNK_NS };
	g_assert_true(store_append(store, chunk, EPOCH_CLOCKS, NULL));
}

static void append(Store *store, int64_t index)
{
	append_wide(store, index, 0);
}

static Profile *load(Store *store, Detail detail)
{
	g_autoptr(Query) query = query_new();
	g_autoptr(GError) error = NULL;

	query->detail = detail;
	Profile *profile = store_load(store, ALL, query, &error);
	g_assert_no_error(error);
	return profile;
}

static uint64_t total_at(Store *store, Detail detail)
{
	g_autoptr(Profile) profile = load(store, detail);
	uint64_t total = 0;

	array_each(const Sample, sample, profile->samples)
		total += sample->weight;
	return total;
}

static void tend(Store *store, int64_t now_ns)
{
	while (history_maintain(store, now_ns, &(int){ 0 }))
		;
}

static void assert_holds(Store *store, uint64_t chunks)
{
	for (Detail detail = DETAIL_AUTO; detail <= DETAIL_HOUR; detail++)
		g_assert_cmphex(total_at(store, detail), ==, chunks);
}

// Creates the file, appends, rolls a segment up and drops its detail. Returns the chunks that
// were stored before the disk failed.
static uint64_t live_a_little(Store *store)
{
	static const int64_t indexes[] = { 0, 1, 2 + CHUNKS_AN_HOUR, 3 + CHUNKS_AN_HOUR };
	uint64_t safe = 0;

	each(index, indexes) {
		append(store, *index);
		safe |= disk_has_failed() ? 0 : 1 << *index % 40;
		tend(store, *index * CHUNK_NS);
	}
	return safe;
}

#define BRIEF ((Retention){ 1 << 30, MINUTE, 1000 * HOUR })

TEST(whichever_write_fails_nothing_is_lost_or_doubled)
{
	for (Fault fault = DISK_FULL_ONCE; fault <= DISK_BROKEN; fault++) {
		int step = 0;
		for (bool has_failed = true; has_failed; step++) {
			g_autofree char *directory = new_directory();
			disk_fail(fault, step);
			Store *store = open_history(directory, BRIEF);
			live_a_little(store);
			has_failed = disk_has_failed();
			assert_holds(store, 0xf);
			disk_mend();
			append(store, 4 + CHUNKS_AN_HOUR);
			g_assert_null(strstr(logged->str, "starts anew"));
			store_close(store);
			store = open_history(directory, BRIEF);
			assert_holds(store, 0x1f);
			g_assert_cmpstr(logged->str, ==, "");
			store_close(store);
		}
		g_assert_cmpint(step, >, 50);
	}
}

TEST(a_power_cut_at_any_write_loses_at_most_the_chunk_being_written)
{
	int step = 0;

	for (bool has_failed = true; has_failed; step++) {
		g_autofree char *directory = new_directory();
		disk_fail(DISK_POWER, step);
		Store *store = open_history(directory, BRIEF);
		uint64_t safe = live_a_little(store);
		store_close(store);
		has_failed = disk_has_failed();
		disk_mend();

		store = open_history(directory, BRIEF);
		uint64_t found = total_at(store, DETAIL_AUTO);
		g_assert_true(found == safe || found == 2 * safe + 1);
		g_assert_true(!safe || !logged->len);
		append(store, 4 + CHUNKS_AN_HOUR);
		tend(store, 2 * HOUR);
		assert_holds(store, found | 0x10);
		store_close(store);
	}
	g_assert_cmpint(step, >, 50);
}

TEST(a_full_disk_is_told_once_and_in_every_answer)
{
	g_autofree char *directory = new_directory();

	disk_fail(DISK_FULL, 1000);
	g_autoptr(Store) store = open_history(directory, ROOMY);
	disk_fail(DISK_FULL, 0);
	append(store, 0);
	append(store, 1);
	g_autoptr(Profile) profile = load(store, DETAIL_AUTO);
	assert_contains((char *)profile->notes->pdata[0], "in memory only: cannot write");
	assert_contains(logged->str, "the disk is full; free some space");
	g_assert_true(strchr(logged->str, '\n') == logged->str + logged->len - 1);
	disk_mend();
	append(store, 2);
	assert_contains(logged->str, "being written again");
}

static GBytes *file_bytes(const char *path)
{
	char *bytes;
	gsize size;

	g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	return g_bytes_new_take(bytes, size);
}

static void overwrite(const char *path, long at, size_t count)
{
	FILE *file = fopen(path, "r+e");

	fseek(file, at, SEEK_SET);
	while (count--)
		fputc('x', file);
	fclose(file);
}

TEST(a_file_that_cannot_be_used_is_left_as_it_is_and_another_begun)
{
	static const struct {
		const char *sql;
		long overwritten;
		const char *message;
		uint64_t kept;
	} cases[] = {
		{ "PRAGMA user_version = 2", 0, "has a later format", 0 },
		{ "DROP TABLE segments", 0, "was found damaged", 1 },
		{ NULL, 0, "was found damaged", 1 },
		{ NULL, 4 * 1024, "5.00 s of detail could not be read", 0 },
	};

	each(c, cases) {
		g_autofree char *directory = new_directory();
		g_autofree char *path = g_build_filename(directory, "history.dwell", NULL);
		Store *store = open_history(directory, ROOMY);
		append(store, 0);
		store_close(store);
		c->sql ? run_sql(path, c->sql) : overwrite(path, c->overwritten, 1024);
		g_autoptr(GBytes) before = file_bytes(path);

		store = open_history(directory, ROOMY);
		assert_contains(logged->str, c->message);
		assert_contains(logged->str, "history-2.dwell");
		append(store, 1);
		store_close(store);
		store = open_history(directory, ROOMY);
		assert_holds(store, 0x2 | c->kept);
		store_close(store);
		g_autoptr(GBytes) after = file_bytes(path);
		g_assert_true(g_bytes_equal(before, after));
	}
}

TEST(a_damaged_chunk_is_a_gap_and_damaged_tables_end_the_file)
{
	g_autofree char *directory = new_directory();
	g_autofree char *path = g_build_filename(directory, "history.dwell", NULL);
	g_autoptr(Store) store = open_history(directory, ROOMY);

	for (int i = 0; i < 3; i++)
		append(store, i);
	run_sql(path, "UPDATE chunks SET data = substr(data, 1, 40) WHERE id = 2");
	tend(store, HOUR);
	assert_holds(store, 0x5);
	g_autoptr(Profile) profile = load(store, DETAIL_AUTO);
	g_assert_cmpuint(profile->gaps->len, ==, 3);
	assert_contains((char *)profile->notes->pdata[0], "damaged");

	g_autoptr(Profile) rolled = load(store, DETAIL_HOUR);
	g_assert_cmpint(rolled->resolution_ns, ==, HOUR);
	assert_contains((char *)rolled->notes->pdata[0], "damaged");

	run_sql(path, "DROP TABLE chunks");
	append(store, 3);
	append(store, 4);
	assert_holds(store, 0x18);
	assert_contains(logged->str, "history-2.dwell");
}

TEST(detail_ages_into_rollups_and_those_expire)
{
	g_autofree char *directory = new_directory();
	g_autoptr(Store) store = open_history(directory, ROOMY);

	append(store, 0);
	append(store, 1);
	tend(store, 47 * HOUR);
	g_autoptr(Profile) fresh = load(store, DETAIL_AUTO);
	g_assert_cmpint(fresh->resolution_ns, ==, 0);
	tend(store, 49 * HOUR);
	g_autoptr(Profile) old = load(store, DETAIL_FULL);
	g_assert_cmpint(old->resolution_ns, ==, MINUTE);
	assert_contains((char *)old->notes->pdata[0], "More detail has expired");
	assert_holds(store, 0x3);
	tend(store, 1001 * HOUR);
	assert_holds(store, 0);
}

TEST(within_its_size_history_gives_up_detail_before_time)
{
	enum { LIMIT = 512 << 10, CHUNKS = 600, NAMES = 100 };
	g_autofree char *directory = new_directory();
	g_autofree char *path = g_build_filename(directory, "history.dwell", NULL);
	Store *store = open_history(directory, (Retention){ LIMIT, 48 * HOUR, 1000 * HOUR });
	uint64_t expected = 0;
	GStatBuf status;

	for (int i = 0; i < CHUNKS; i++) {
		append_wide(store, i, NAMES);
		expected += 1ULL << i % 40;
		g_assert_cmpuint(store_bytes(store), <=, LIMIT);
		if (i % 10 == 0)
			tend(store, i * CHUNK_NS);
	}
	assert_holds(store, expected);
	g_auto(HistoryStatus) history = history_status(store);
	g_assert_cmpint(span_length(history.detail), >, 50 * CHUNK_NS);
	g_assert_cmpint(span_length(history.detail), <, CHUNKS / 2 * CHUNK_NS);
	store_close(store);
	g_assert_true(!g_stat(path, &status) && status.st_size <= LIMIT);

	store = open_history(directory, (Retention){ LIMIT / 4, 48 * HOUR, 1000 * HOUR });
	append(store, CHUNKS);
	store_close(store);
	g_assert_true(!g_stat(path, &status) && status.st_size <= LIMIT / 4);
}

TEST(parcels_in_any_order_and_number_arrive_once_each)
{
	enum { CHUNKS = 12 };
	g_autoptr(GRand) random = seeded_random();
	g_autofree char *directory = new_directory();
	g_autofree char *path = scratch_path("sent.dwell");
	g_autoptr(Store) recording = store_open(path, STORE_RECORDING, NULL);
	g_autoptr(ParcelReader) reader = parcel_reader_new(recording);
	Store *receiver = open_history(directory, ROOMY);
	int64_t count, stored = 0;

	for (int i = 0; i < CHUNKS; i++)
		append_wide(recording, i + (i < CHUNKS / 2 ? 0 : CHUNKS_AN_HOUR), 2);
	g_assert_true(parcel_reader_count(reader, &count, NULL) && count == CHUNKS);
	while (stored < CHUNKS) {
		g_autoptr(GBytes) parcel =
			parcel_reader_get(reader, g_rand_int_range(random, 0, CHUNKS + 1), NULL);
		g_assert_true(store_receive(receiver, parcel, 0, &stored, NULL));
		g_assert_cmphex(total_at(receiver, DETAIL_AUTO), ==, (1 << stored) - 1);
		if (g_rand_int_range(random, 0, 20))
			continue;
		store_close(receiver);
		receiver = open_history(directory, ROOMY);
		tend(receiver, 100 * HOUR);
	}
	store_close(receiver);
}

TEST(a_bad_parcel_is_refused_or_harmless)
{
	g_autoptr(GRand) random = seeded_random();
	g_autofree char *directory = new_directory();
	g_autofree char *path = scratch_path("sent.dwell");
	g_autoptr(Store) recording = store_open(path, STORE_RECORDING, NULL);
	g_autoptr(Store) receiver = open_history(directory, ROOMY);
	g_autoptr(ParcelReader) reader = parcel_reader_new(recording);
	int64_t count;
	int refused = 0;

	append(recording, 1);
	parcel_reader_count(reader, &count, NULL);
	g_autoptr(GBytes) good = parcel_reader_get(reader, 1, NULL);
	for (int round = 0; round < 300; round++) {
		size_t size = g_bytes_get_size(good);
		g_autofree char *bytes = g_memdup2(g_bytes_get_data(good, NULL), size);
		for (int changes = 0; changes < 2; changes++)
			bytes[g_rand_int_range(random, 0, round % 2 ? 48 : (int)size)] ^=
				1 << g_rand_int_range(random, 0, 7);
		g_autoptr(GBytes) bad = g_bytes_new_static(bytes, size);
		refused += !store_receive(receiver, bad, 0, &count, NULL);
	}
	tend(receiver, HOUR);
	g_assert_cmpuint(total_at(receiver, DETAIL_MINUTE), ==, total_at(receiver, DETAIL_FULL));
	g_assert_cmpint(refused, >, 100);
	g_assert_cmpstr(logged->str, ==, "");
}
