#include "store/private.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define APPLICATION_ID 1685548140 // "dwll"
#define SEGMENT_NS HOUR
// A writer and each query hold a segment's dictionary in memory.
#define SEGMENT_DICT_BYTES (12u << 20)
#define SEGMENTS_PER_LIMIT 8
// The clocks are read one after the other, so their differences jitter.
#define CLOCK_STEP_NS (100 * MILLISECOND)
#define BUSY_MS 5000

// The blobs come last, so that a search by time does not read them.
static const char schema[] =
	"BEGIN;"
	"CREATE TABLE segments (id INTEGER PRIMARY KEY AUTOINCREMENT, clock_ns INTEGER NOT NULL,"
	" resolution_ns INTEGER NOT NULL DEFAULT 0);"
	"CREATE TABLE chunks (id INTEGER PRIMARY KEY, segment INTEGER NOT NULL,"
	" start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL,"
	" first_ns INTEGER NOT NULL, last_ns INTEGER NOT NULL,"
	" dictionary BLOB NOT NULL, data BLOB NOT NULL);"
	"CREATE INDEX chunk_times ON chunks (segment, id, start_ns, end_ns, first_ns, last_ns);"
	"PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID) ";"
							       "PRAGMA user_version = " G_STRINGIFY(
								       STORE_FORMAT) ";"
										     "COMMIT";

bool store_failed(Store *store, GError **err)
{
	int code = sqlite3_errcode(store->db), system = sqlite3_system_errno(store->db);
	const char *message = sqlite3_errmsg(store->db);

	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
		return fail(
			err, ERROR_FAILED,
			"%s is damaged (%s); restore it from a copy, or move it away and record again",
			store->path, message);
	if (code == SQLITE_FULL)
		return fail(err, ERROR_FAILED, "cannot write %s: the disk is full; free some space",
			    store->path);
	return fail(
		err, ERROR_FAILED,
		"cannot use %s: %s (%s); check the disk and the rights to the file and its directory",
		store->path, message, system ? g_strerror(system) : sqlite3_errstr(code));
}

sqlite3_stmt *store_prepare(Store *store, const char *sql, const int64_t *values, int count,
			    GError **err)
{
	sqlite3_stmt *statement = NULL;

	if (sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL))
		return store_failed(store, err), NULL;
	for (int i = 0; i < count; i++)
		sqlite3_bind_int64(statement, i + 1, values[i]);
	return statement;
}

static bool execute(Store *store, const char *sql, GError **err)
{
	return !sqlite3_exec(store->db, sql, NULL, NULL, NULL) || store_failed(store, err);
}

// Runs sql, and stores the first column of its first row, if any, in result.
static bool run(Store *store, const char *sql, const int64_t *values, int count, int64_t *result,
		GError **err)
{
	g_autoptr(sqlite3_stmt) statement = store_prepare(store, sql, values, count, err);
	if (!statement)
		return false;
	int step = sqlite3_step(statement);
	if (result)
		*result = step == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
	return step == SQLITE_ROW || step == SQLITE_DONE || store_failed(store, err);
}

// Gives better reasons than SQLite would. Sets is_new for a missing or empty file.
static bool check_file(const char *path, StoreMode mode, bool *is_new, GError **err)
{
	static const char magic[] = "SQLite format 3";
	char head[sizeof(magic)] = "";
	struct stat status;

	auto_fd fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	*is_new = mode != STORE_READ;
	if (fd < 0 && errno == ENOENT && *is_new)
		return true;
	if (fd < 0 || fstat(fd, &status))
		return fail(err, ERROR_FAILED,
			    "cannot open %s: %s; check the name and its permissions", path,
			    g_strerror(errno));
	if (!S_ISREG(status.st_mode))
		return fail(err, ERROR_FAILED, "%s is not a regular file; name a *.dwell recording",
			    path);
	if (!status.st_size)
		return *is_new ||
		       fail(err, ERROR_FAILED,
			    "%s is empty; make a recording with `dwell record -o FILE`", path);
	*is_new = false;
	if (read(fd, head, sizeof(head)) != sizeof(head) || memcmp(head, magic, sizeof(head)) != 0)
		return fail(
			err, ERROR_FAILED,
			"%s is not a dwell recording, or its start is damaged; make one with `dwell record -o FILE`",
			path);
	return true;
}

static bool check_format(Store *store, GError **err)
{
	int64_t application, version;

	if (!run(store, "PRAGMA application_id", NULL, 0, &application, err) ||
	    !run(store, "PRAGMA user_version", NULL, 0, &version, err))
		return false;
	if (application != APPLICATION_ID || version < 1)
		return fail(err, ERROR_FAILED,
			    "%s is a database of some other program; name a *.dwell recording",
			    store->path);
	if (version > STORE_FORMAT)
		return fail(err, ERROR_FAILED,
			    "%s has format %" PRId64
			    ", and this dwell reads up to %d; upgrade dwell",
			    store->path, version, STORE_FORMAT);
	return true;
}

static bool connect_to(Store *store, int flags, GError **err)
{
	// A relative name could read as a URI or as ":memory:".
	g_autofree char *path = g_canonicalize_filename(store->path, NULL);

	if (sqlite3_open_v2(path, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL))
		return store_failed(store, err);
	// A file from elsewhere must not get to run its own SQL.
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_busy_timeout(store->db, BUSY_MS);
	return execute(store, "PRAGMA cache_size = -512", err);
}

// The log needs shared memory, which some network file systems lack.
static bool use_log(Store *store, GError **err)
{
	if (execute(store,
		    "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4194304;"
		    "SELECT count(*) FROM segments",
		    NULL))
		return true;
	sqlite3_close(g_steal_pointer(&store->db));
	return connect_to(store, SQLITE_OPEN_READWRITE, err) &&
	       execute(store, "PRAGMA locking_mode = EXCLUSIVE; SELECT count(*) FROM segments",
		       err);
}

Store *store_open(const char *path, StoreMode mode, GError **err)
{
	g_autoptr(Store) store = g_new0(Store, 1);
	bool is_new;

	g_mutex_init(&store->lock);
	store->path = g_strdup(path);
	store->max_segment_bytes = UINT64_MAX;
	store->clocks = clocks_read();
	if (!check_file(path, mode, &is_new, err) ||
	    !connect_to(store,
			mode == STORE_READ ? SQLITE_OPEN_READONLY :
					     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
			err))
		return NULL;
	if (is_new && mode == STORE_HISTORY && !execute(store, "PRAGMA auto_vacuum = FULL", err))
		return NULL;
	if (is_new ? !execute(store, schema, err) : !check_format(store, err))
		return NULL;
	if (mode == STORE_HISTORY && !use_log(store, err))
		return NULL;
	return g_steal_pointer(&store);
}

void store_close(Store *store)
{
	sqlite3_close(store->db);
	g_clear_pointer(&store->shared, dict_free);
	g_free(store->path);
	g_mutex_clear(&store->lock);
	g_free(store);
}

Clocks clocks_read(void)
{
	for (;;) {
		int64_t before = monotonic_ns(), boot = clock_ns(CLOCK_BOOTTIME);
		int64_t real = clock_ns(CLOCK_REALTIME);
		if (monotonic_ns() - before < MILLISECOND) // Not preempted in between.
			return (Clocks){ boot - before, real - boot };
	}
}

static void widen(Span *span, int64_t start_ns, int64_t end_ns)
{
	span->start_ns = MIN(span->start_ns, start_ns);
	span->end_ns = MAX(span->end_ns, end_ns);
}

// A wait is stored when it ends, so a chunk's contents can reach outside its window.
static Span reach(const Profile *chunk)
{
	Span span = chunk->window;

	array_each(const Sample, sample, chunk->samples)
		widen(&span, sample->time_ns, sample_end(sample) + 1);
	array_each(const Account, account, chunk->accounts)
		widen(&span, account->span.start_ns, account->span.end_ns + 1);
	return span;
}

static void begin_segment_if_due(Store *store, const Profile *chunk, Clocks clocks)
{
	bool was_suspended = clocks.suspended_ns - store->clocks.suspended_ns > CLOCK_STEP_NS;

	if (store->shared && !was_suspended && store->segment_bytes < store->max_segment_bytes &&
	    chunk->window.start_ns - store->segment_start_ns < SEGMENT_NS &&
	    dict_bytes(store->shared) < SEGMENT_DICT_BYTES)
		return;
	g_clear_pointer(&store->shared, dict_free);
	store->shared = dict_new();
	store->written = dict_mark(store->shared);
	store->segment = 0;
	store->segment_bytes = 0;
	store->segment_start_ns = chunk->window.start_ns;
	if (was_suspended)
		store->clocks.suspended_ns = clocks.suspended_ns;
}

static bool follow_clock_step(Store *store, Clocks clocks, GError **err)
{
	int64_t step = clocks.boot_ns - store->clocks.boot_ns;

	if (ABS(step) < CLOCK_STEP_NS)
		return true;
	if (store->first_segment &&
	    !run(store, "UPDATE segments SET clock_ns = clock_ns + ? WHERE id >= ?",
		 VALUES(step, store->first_segment), NULL, err))
		return false;
	store->clocks.boot_ns = clocks.boot_ns;
	return true;
}

static bool insert_chunk(Store *store, int64_t *segment, const Profile *chunk, GBytes *dictionary,
			 GBytes *data, GError **err)
{
	if (!*segment) {
		if (!run(store, "INSERT INTO segments (clock_ns) VALUES (?)",
			 VALUES(store->clocks.boot_ns + store->clocks.suspended_ns), NULL, err))
			return false;
		*segment = sqlite3_last_insert_rowid(store->db);
	}
	Span all = reach(chunk);
	g_autoptr(sqlite3_stmt) insert =
		store_prepare(store, "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
			      VALUES(*segment, chunk->window.start_ns, chunk->window.end_ns,
				     all.start_ns, all.end_ns),
			      err);
	if (!insert)
		return false;
	sqlite3_bind_blob64(insert, 6, g_bytes_get_data(dictionary, NULL),
			    g_bytes_get_size(dictionary), SQLITE_STATIC);
	sqlite3_bind_blob64(insert, 7, g_bytes_get_data(data, NULL), g_bytes_get_size(data),
			    SQLITE_STATIC);
	return sqlite3_step(insert) == SQLITE_DONE || store_failed(store, err);
}

// Commits if all went well, and otherwise rolls back.
static bool end_transaction(Store *store, bool good, GError **err)
{
	if (good && execute(store, "COMMIT", err))
		return true;
	execute(store, "ROLLBACK", NULL);
	return false;
}

bool store_append(Store *store, const Profile *chunk, Clocks clocks, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);

	begin_segment_if_due(store, chunk, clocks);
	g_autoptr(GBytes) data = chunk_encode(chunk, store->shared);
	g_autoptr(GBytes) dictionary = chunk_encode_dictionary(store->shared, store->written);
	int64_t segment = store->segment;
	if (!follow_clock_step(store, clocks, err) || !execute(store, "BEGIN IMMEDIATE", err) ||
	    !end_transaction(store, insert_chunk(store, &segment, chunk, dictionary, data, err),
			     err)) {
		// A commit that reports failure can still have reached the disk. A new segment
		// is right either way.
		g_clear_pointer(&store->shared, dict_free);
		return false;
	}
	store->segment = segment;
	store->first_segment = store->first_segment ?: segment;
	store->segment_bytes += g_bytes_get_size(data) + g_bytes_get_size(dictionary);
	store->written = dict_mark(store->shared);
	return true;
}

int64_t store_unix_ns(Store *store, int64_t monotonic_ns)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	return monotonic_ns + store->clocks.suspended_ns + store->clocks.boot_ns;
}

static uint64_t used_bytes(Store *store)
{
	int64_t pages = 0, page_size = 0;

	run(store, "PRAGMA page_count", NULL, 0, &pages, NULL);
	run(store, "PRAGMA page_size", NULL, 0, &page_size, NULL);
	return pages * page_size;
}

uint64_t store_bytes(Store *store)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	return used_bytes(store);
}

static bool drop_segment(Store *store, int64_t segment, GError **err)
{
	return execute(store, "BEGIN IMMEDIATE", err) &&
	       end_transaction(store,
			       run(store, "DELETE FROM chunks WHERE segment = ?", VALUES(segment),
				   NULL, err) &&
				       run(store, "DELETE FROM segments WHERE id = ?",
					   VALUES(segment), NULL, err),
			       err);
}

bool store_trim(Store *store, uint64_t max_bytes, int64_t oldest_ns, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);

	store->max_segment_bytes = max_bytes / SEGMENTS_PER_LIMIT;
	for (;;) {
		int64_t segment, end_ns;
		if (!run(store, "SELECT min(id) FROM segments", NULL, 0, &segment, err) ||
		    !run(store,
			 "SELECT end_ns + clock_ns FROM chunks JOIN segments s ON s.id = segment"
			 " WHERE segment = ? ORDER BY chunks.id DESC LIMIT 1",
			 VALUES(segment), &end_ns, err))
			return false;
		if (!segment || segment == store->segment ||
		    (end_ns >= oldest_ns && used_bytes(store) <= max_bytes))
			return true;
		if (!drop_segment(store, segment, err))
			return false;
	}
}

bool store_span(Store *store, Span *span, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);

	return run(store,
		   "SELECT min(clock_ns + (SELECT start_ns FROM chunks WHERE segment = s.id"
		   " ORDER BY id LIMIT 1)) FROM segments s",
		   NULL, 0, &span->start_ns, err) &&
	       run(store,
		   "SELECT max(clock_ns + (SELECT end_ns FROM chunks WHERE segment = s.id"
		   " ORDER BY id DESC LIMIT 1)) FROM segments s",
		   NULL, 0, &span->end_ns, err);
}
