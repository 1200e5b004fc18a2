// What is left of a history or a recording whose file is damaged, removed or replaced.
//
// pytest: slow
#include "disk.h"
#include "test.h"

#include "base/fd.h"
#include "store/file/segment.h"
#include "store/history/history.h"

#include <fcntl.h>
#include <glib/gstdio.h>

#define BLOCK 4096
#define CHUNK_NS (5 * MINUTE)
#define CHUNKS 30
#define EVERY_CHUNK ((1ULL << CHUNKS) - 1)
#define ALL ((Span){ 0, INT64_MAX / 2 })
#define ROOMY ((Retention){ 1 << 30, 48 * HOUR, 1000 * HOUR })

static GString *logged;

static void log_line(const char *message)
{
	g_string_append_printf(logged, "%s\n", message);
}

static Store *open_history(const char *directory, Retention retention)
{
	logged = logged ? g_string_truncate(logged, 0) : g_string_new(NULL);
	return history_open(directory, retention, log_line);
}

static char *new_directory(void)
{
	char *path = scratch_path("state");

	g_assert_cmpint(g_mkdir(path, 0700), ==, 0);
	return path;
}

// Its sample weighs 1 << index and is in a function of its own. Each chunk takes over 2 KiB.
static void append(Store *store, int index)
{
	g_autoptr(Profile) chunk = profile_new();
	g_autoptr(GRand) random = g_rand_new_with_seed(index);
	g_autofree char *stack = g_strdup_printf("main step%d", index);
	uint32_t thread = add_thread(chunk, "app", 1, 1);

	chunk->window = (Span){ index * CHUNK_NS, (index + 1) * CHUNK_NS };
	add_sample(chunk, thread, SAMPLE_CPU, chunk->window.start_ns, 1ULL << index, stack);
	for (int i = 0; i < 600; i++)
		add_sample(chunk, thread, SAMPLE_POINT,
			   chunk->window.start_ns + g_rand_int_range(random, 0, INT32_MAX), 0,
			   "main");
	g_assert_true(store_append(store, chunk, EPOCH_CLOCKS, NULL));
}

static void append_all(Store *store)
{
	for (int i = 0; i < CHUNKS; i++)
		append(store, i);
}

static void tend(Store *store, int64_t now_ns)
{
	while (history_maintain(store, now_ns, &(int){ 0 }))
		;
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

static bool tells_of_damage(const Profile *profile)
{
	for (guint i = 0; i < profile->notes->len; i++)
		if (strstr(profile->notes->pdata[i], "damage"))
			return true;
	return false;
}

// Returns the chunks that the answer has. Each is there once, at its time and under its name, or
// else the answer says why not.
static uint64_t chunks_in(Store *store)
{
	g_autoptr(Profile) profile = load(store, DETAIL_FULL);
	uint64_t found = 0;

	array_each(const Sample, sample, profile->samples) {
		if (!sample->weight)
			continue;
		int index = __builtin_ctzll(sample->weight);
		g_autofree char *stack = stack_text(profile->dict, sample->stack);
		g_autofree char *expected = g_strdup_printf("main step%d", index);
		g_assert_cmphex(sample->weight, ==, 1ULL << index & ~found);
		g_assert_cmpint(sample->time_ns, ==, EPOCH_NS + index * CHUNK_NS);
		if (!g_str_equal(stack, expected))
			g_assert_true(strstr(stack, MARKER_DAMAGED) && tells_of_damage(profile));
		found |= sample->weight;
	}
	if ((found & EVERY_CHUNK) != EVERY_CHUNK)
		g_assert_true(tells_of_damage(profile));
	return found;
}

static GBytes *file_bytes(const char *path)
{
	char *bytes;
	gsize size;

	g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	return g_bytes_new_take(bytes, size);
}

static void write_file(const char *path, GBytes *bytes)
{
	g_assert_true(g_file_set_contents_full(path, g_bytes_get_data(bytes, NULL) ?: "",
					       (gssize)g_bytes_get_size(bytes),
					       G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static char *file_in(const char *directory, const char *name)
{
	return g_build_filename(directory, name, NULL);
}

typedef enum { ZEROES, GARBAGE, CUT_OFF } Harm;

static GBytes *harm(GBytes *whole, Harm kind, size_t at)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(at);
	size_t size = g_bytes_get_size(whole);
	uint8_t *bytes = g_memdup2(g_bytes_get_data(whole, NULL), size);

	for (size_t i = at; i < MIN(at + BLOCK, size); i++)
		bytes[i] = kind == GARBAGE ? g_rand_int(random) : 0;
	return g_bytes_new_take(bytes, kind == CUT_OFF ? at : size);
}

// The chunks with no page in that part of the file, by SQLite's own list of pages. There each leaf
// is followed by the pages that its rows go on in, whose paths end in the row's place in the leaf.
static uint64_t chunks_outside(const char *path, int64_t start, int64_t end)
{
	g_autoptr(Db) db = db_open(path, STORE_READ, &(FileFault){ 0 }, NULL);
	g_autoptr(sqlite3_stmt) page = db_prepare(
		db,
		"SELECT pagetype = 'leaf', ncell, substr(path, -10, 3), (pageno - 1) * pgsize BETWEEN ? AND ? - 1"
		" FROM dbstat WHERE name = 'chunks' AND pagetype != 'internal'",
		VALUES(start, end), NULL);
	uint64_t outside = EVERY_CHUNK;
	int64_t first = 0, count = 0;

	while (sqlite3_step(page) == SQLITE_ROW) {
		bool is_leaf = sqlite3_column_int(page, 0);
		if (is_leaf) {
			first += count;
			count = sqlite3_column_int(page, 1);
		}
		int64_t row = is_leaf ?
				      0 :
				      strtol((const char *)sqlite3_column_text(page, 2), NULL, 16),
			hit;
		g_assert_true(db_run(
			db,
			"SELECT sum(iif(resolution_ns, 0, 1 << some.start_ns / ?)) FROM segments JOIN"
			" (SELECT * FROM chunks ORDER BY id LIMIT ? OFFSET ?) AS some ON segments.id = segment",
			VALUES(CHUNK_NS, sqlite3_column_int(page, 3) ? (is_leaf ? count : 1) : 0,
			       first + row),
			&hit, NULL));
		outside &= ~hit;
	}
	return outside;
}

static uint64_t read_harmed(const char *path, GBytes *harmed)
{
	g_autoptr(GError) error = NULL;

	write_file(path, harmed);
	g_autoptr(Store) store = store_open(path, STORE_READ, &error);
	if (!store)
		return 0;
	uint64_t found = chunks_in(store);
	g_autoptr(GBytes) after = file_bytes(path);
	g_assert_true(g_bytes_equal(harmed, after));
	return found;
}

static void assert_daemon_serves(const char *directory, uint64_t expected)
{
	Store *store = open_history(directory, ROOMY);

	g_assert_cmphex(chunks_in(store) & expected, ==, expected);
	g_auto(HistoryStatus) status = history_status(store);
	g_assert_null(status.trouble);
	g_assert_true(expected == EVERY_CHUNK || status.damage || chunks_in(store) == EVERY_CHUNK);
	append(store, CHUNKS);
	tend(store, 4 * HOUR);
	store_close(store);

	store = open_history(directory, ROOMY);
	g_assert_cmpstr(logged->str, ==, "");
	uint64_t found = chunks_in(store), rolled = 0;
	g_assert_cmphex(found & expected, ==, expected);
	g_assert_true(found >> CHUNKS);
	g_autoptr(Profile) hours = load(store, DETAIL_HOUR);
	array_each(const Sample, sample, hours->samples)
		rolled += sample->weight;
	g_assert_true(rolled >> CHUNKS == 1 &&
		      ((rolled & found) == found || tells_of_damage(hours)));
	store_close(store);
}

static void sweep(const char *whole_path, bool is_history)
{
	g_autoptr(GBytes) whole = file_bytes(whole_path);
	size_t size = g_bytes_get_size(whole), hits = 0;
	uint64_t hit = 0;

	g_assert_cmpuint(size, >, 15 * (size_t)BLOCK);
	for (size_t at = 0; at < size; at += BLOCK) {
		for (Harm kind = ZEROES; kind <= CUT_OFF; kind++) {
			g_autofree char *directory = new_directory();
			g_autofree char *path = file_in(directory, "history.dwell");
			g_autoptr(GBytes) harmed = harm(whole, kind, at);
			uint64_t intact =
				chunks_outside(whole_path, (int64_t)at,
					       (int64_t)(kind == CUT_OFF ? size : at + BLOCK));
			hit |= kind == ZEROES ? ~intact : 0;
			hits += kind == ZEROES ? CHUNKS - __builtin_popcountll(intact) : 0;
			g_assert_cmphex(read_harmed(path, harmed) & intact, ==, intact);
			if (is_history && at + (kind != CUT_OFF) &&
			    (kind == ZEROES || at / BLOCK % 4 == 0))
				assert_daemon_serves(directory, intact);
		}
	}
	// Each chunk lies in a few blocks only, so the sweep has asked for nearly all each time.
	g_assert_cmphex(hit & EVERY_CHUNK, ==, EVERY_CHUNK);
	g_assert_cmpuint(hits, <=, 3 * (size_t)CHUNKS);
}

TEST(whichever_block_of_a_history_is_damaged_all_other_chunks_are_served)
{
	g_autofree char *directory = new_directory();
	g_autofree char *path = file_in(directory, "history.dwell");
	Store *store = open_history(directory, ROOMY);

	append_all(store);
	tend(store, CHUNKS * CHUNK_NS);
	store_close(store);
	sweep(path, true);
}

TEST(whichever_block_of_a_recording_is_damaged_all_other_chunks_are_read)
{
	g_autofree char *path = scratch_path("test.dwell");
	Store *store = store_open(path, STORE_RECORDING, NULL);

	append_all(store);
	store_close(store);
	sweep(path, false);
}

// The header is zeroed too, so that SQLite leaves the whole file to the salvage.
TEST(changed_bytes_anywhere_leave_a_file_safe_to_read)
{
	g_autoptr(GRand) random = seeded_random();
	g_autofree char *directory = new_directory();
	g_autofree char *path = file_in(directory, "history.dwell");
	Store *store = open_history(directory, ROOMY);

	append_all(store);
	tend(store, 4 * HOUR);
	store_close(store);
	g_autoptr(GBytes) whole = file_bytes(path);
	for (int round = 0; round < 60; round++) {
		g_autoptr(GBytes) harmed = harm(whole, ZEROES, 0);
		uint8_t *bytes = (uint8_t *)g_bytes_get_data(harmed, NULL);
		for (int changes = 0; changes < 200; changes++) {
			size_t at = g_rand_int_range(random, 0, (int)g_bytes_get_size(harmed));
			bool is_in_leaf = bytes[at / 1024 * 1024] == 13;
			if (is_in_leaf)
				bytes[at] = g_rand_int(random);
		}
		write_file(path, harmed);
		g_autoptr(Store) reader = store_open(path, STORE_READ, NULL);
		g_autoptr(Profile) profile = load(reader, round % 2 ? DETAIL_FULL : DETAIL_HOUR);
		g_assert_true(tells_of_damage(profile));
	}
}

// As after a kill: the log has not been copied into the file.
TEST(a_damaged_log_loses_only_what_was_in_that_block)
{
	g_autofree char *directory = new_directory();
	g_autofree char *path = file_in(directory, "history.dwell");
	g_autofree char *log_path = file_in(directory, "history.dwell-wal");
	g_autoptr(Store) running = open_history(directory, ROOMY);

	append_all(running);
	g_autoptr(GBytes) file = file_bytes(path);
	g_autoptr(GBytes) log = file_bytes(log_path);
	// Damage to the last two transactions looks like a power cut.
	for (size_t at = 0; at < g_bytes_get_size(log) * 8 / 10; at += 5 * (size_t)BLOCK) {
		g_autofree char *copy = new_directory();
		g_autofree char *copy_path = file_in(copy, "history.dwell");
		g_autofree char *copy_log = file_in(copy, "history.dwell-wal");
		g_autoptr(GBytes) harmed = harm(log, ZEROES, at);
		write_file(copy_log, harmed);
		uint64_t found = read_harmed(copy_path, file);
		g_assert_cmpint(__builtin_popcountll(found), >=, CHUNKS - 4);
		assert_daemon_serves(copy, found);
	}
}

TEST(a_lost_part_of_the_dictionary_takes_only_its_own_names)
{
	g_autofree char *directory = new_directory();
	g_autofree char *path = file_in(directory, "history.dwell");
	g_autoptr(Store) store = open_history(directory, ROOMY);

	append_all(store);
	run_sql(path, "UPDATE chunks SET dictionary = x'00' WHERE id IN (1, 3)");
	tend(store, 4 * HOUR);
	g_assert_cmphex(chunks_in(store), ==, EVERY_CHUNK);
	for (Detail detail = DETAIL_FULL; detail <= DETAIL_HOUR; detail++) {
		g_autoptr(Profile) profile = load(store, detail);
		uint64_t total = 0;
		array_each(const Sample, sample, profile->samples) {
			g_autofree char *stack = stack_text(profile->dict, sample->stack);
			total += sample->weight;
			if (sample->weight == 1 << 4)
				g_assert_cmpstr(stack, ==, MARKER_DAMAGED " step4");
		}
		g_assert_cmphex(total, ==, EVERY_CHUNK);
		g_assert_true(tells_of_damage(profile));
	}
}

static uint64_t bytes_in(const char *directory)
{
	g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
	uint64_t bytes = 0;
	GStatBuf status;

	for (const char *name; (name = g_dir_read_name(listing));) {
		g_autofree char *path = file_in(directory, name);
		bytes += g_stat(path, &status) ? 0 : status.st_size;
	}
	return bytes;
}

TEST(files_that_were_set_aside_count_against_the_size_and_go_first)
{
	enum { LIMIT = 256 << 10 };
	g_autofree char *directory = new_directory();
	g_autofree char *path = file_in(directory, "history.dwell");
	g_autoptr(GBytes) junk = g_bytes_new_take(g_malloc0(LIMIT * 7 / 8), LIMIT * 7 / 8);

	write_file(path, junk);
	Store *store = open_history(directory, (Retention){ LIMIT, 48 * HOUR, 1000 * HOUR });
	assert_contains(logged->str, "nothing in it could be read");
	append(store, 0);
	g_auto(HistoryStatus) status = history_status(store);
	g_assert_cmpuint(status.set_aside_bytes, ==, LIMIT * 7 / 8);
	for (int i = 1; i < CHUNKS; i++)
		append(store, i);
	assert_contains(logged->str, "history.dwell, which was set aside, is deleted");
	g_assert_cmphex(chunks_in(store), ==, EVERY_CHUNK);
	store_close(store);
	g_assert_cmpuint(bytes_in(directory), <=, LIMIT);
}

static void run_in(const char *directory, const char *script)
{
	int status;

	g_assert_true(g_spawn_sync(directory, (char *[]){ "/bin/sh", "-ec", (char *)script, NULL },
				   NULL, 0, NULL, NULL, NULL, NULL, &status, NULL) &&
		      !status);
}

static void watch(Store *store)
{
	history_watch(store, &(int){ 0 });
}

TEST(whatever_happens_to_the_names_of_its_files_a_history_loses_nothing)
{
	static const char *const scripts[][2] = {
		{ "rm history.dwell", "true" },
		{ "rm history.dwell-wal", "true" },
		{ "rm history.dwell-shm", "true" },
		{ "rm ./*", "true" },
		{ "rm -r $PWD", "true" },
		{ "mv $PWD $PWD.old", "test -s $PWD.old/history.dwell" },
		{ "mv history.dwell kept", "test $(wc -c <kept) -gt 30000" },
		{ "mv history.dwell history-5.dwell", "test -s history-6.dwell" },
		{ "echo mine >new; mv new history.dwell",
		  "test $(cat history.dwell) = mine; test ! -e history.dwell-wal" },
	};

	each(script, scripts) {
		for (int is_watched = 0; is_watched < 2; is_watched++) {
			g_autofree char *directory = new_directory();
			Store *store = open_history(directory, ROOMY);
			for (int i = 0; i < CHUNKS - 2; i++)
				append(store, i);
			run_in(directory, (*script)[0]);
			g_auto(HistoryStatus) during = history_status(store);
			assert_contains(during.trouble, "removed, renamed or replaced");
			append(store, CHUNKS - 2);
			if (is_watched)
				watch(store);
			g_auto(HistoryStatus) after = history_status(store);
			g_assert_true((!after.trouble) == is_watched);
			append(store, CHUNKS - 1);
			g_assert_cmphex(chunks_in(store), ==, EVERY_CHUNK);
			g_assert_true(store_finish(store, NULL));
			assert_contains(logged->str, "its history was copied to");
			store_close(store);

			run_in(directory, (*script)[1]);
			store = open_history(directory, ROOMY);
			g_assert_cmphex(chunks_in(store), ==, EVERY_CHUNK);
			g_assert_cmpstr(logged->str, ==, "");
			store_close(store);
		}
	}
}

TEST(damage_under_a_running_daemon_is_found_without_a_query)
{
	static const char *const scripts[] = {
		"dd if=/dev/zero of=history.dwell bs=4096 seek=6 count=1 conv=notrunc status=none",
		"dd if=/dev/zero of=history.dwell bs=4096 count=1 conv=notrunc status=none",
		"truncate -s -6000 history.dwell",
	};

	each(script, scripts) {
		g_autofree char *directory = new_directory();
		Store *store = open_history(directory, ROOMY);
		append_all(store);
		store_close(store);
		run_in(directory, "touch -d 2020-01-01 history.dwell");
		store = open_history(directory, ROOMY);
		run_in(directory, *script);
		watch(store);
		g_auto(HistoryStatus) status = history_status(store);
		assert_contains(status.damage, "was found damaged");
		g_assert_cmpint(__builtin_popcountll(chunks_in(store)), >=, CHUNKS - 5);
		store_close(store);
	}
}

TEST(a_stop_writes_what_memory_holds_or_says_how_much_is_lost)
{
	for (int is_mended = 0; is_mended < 2; is_mended++) {
		g_autofree char *directory = new_directory();
		g_autoptr(GError) error = NULL;
		disk_fail(DISK_FULL, 100000);
		Store *store = open_history(directory, ROOMY);
		for (int i = 0; i < CHUNKS; i++) {
			if (i == CHUNKS - 3)
				disk_fail(DISK_FULL, 0);
			append(store, i);
		}
		if (is_mended)
			disk_mend();
		g_assert_true(store_finish(store, &error) == is_mended);
		disk_mend();
		store_close(store);
		if (!is_mended) {
			assert_contains(error->message, "15m00s from 2023-11-15T00:15:00");
			assert_contains(error->message,
					"(1,803 rows) is lost. The reason: cannot write");
			continue;
		}
		store = open_history(directory, ROOMY);
		g_assert_cmphex(chunks_in(store), ==, EVERY_CHUNK);
		store_close(store);
	}
}

TEST(a_recording_goes_on_when_its_file_is_removed)
{
	g_autofree char *path = scratch_path("test.dwell");
	g_autofree char *copy_path = scratch_path("copy.dwell");
	g_autoptr(Store) store = store_open(path, STORE_RECORDING, NULL);

	for (int i = 0; i < CHUNKS; i++) {
		g_assert_true(store_has_lost_its_name(store) == (i > 2));
		if (i == 2)
			g_remove(path);
		append(store, i);
	}
	g_assert_true(store_copy(store, copy_path, NULL));
	g_autoptr(Store) copy = store_open(copy_path, STORE_READ, NULL);
	g_assert_cmphex(chunks_in(copy), ==, EVERY_CHUNK);
}

TEST(a_recording_outlasts_a_full_disk)
{
	g_autofree char *path = scratch_path("test.dwell");

	disk_fail(DISK_FULL, 100000);
	Store *store = store_open(path, STORE_RECORDING, NULL);
	for (int i = 0; i < CHUNKS; i++) {
		if (i % 10 == 5)
			disk_fail(DISK_FULL, i / 10);
		if (i % 10 == 0)
			disk_fail(DISK_FULL, 100000);
		append(store, i);
	}
	g_assert_true(disk_has_failed());
	disk_mend();
	g_assert_true(store_finish(store, NULL));
	store_close(store);
	store = store_open(path, STORE_READ, NULL);
	g_assert_cmphex(chunks_in(store), ==, EVERY_CHUNK);
	store_close(store);
}
