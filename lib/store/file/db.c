#include "store/file/db.h"

#include "base/fd.h"
#include "store/file/wal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define APPLICATION_ID 0x64776c6c // "dwll"
// Where SQLite's header has these two.
#define VERSION_OFFSET 60
#define APPLICATION_OFFSET 68
#define BUSY_MS 5000
// Checking a larger file would delay the start. That is left to db_check().
#define CHECKED_BYTES (128u << 20)

// The blobs come last, so that a search by time does not read them.
static const char schema[] =
	"CREATE TABLE segments (id INTEGER PRIMARY KEY AUTOINCREMENT, clock_ns INTEGER NOT NULL,"
	" resolution_ns INTEGER NOT NULL, origin INTEGER NOT NULL, stream INTEGER NOT NULL,"
	" sent INTEGER NOT NULL, written_ns INTEGER NOT NULL, rolled INTEGER NOT NULL,"
	" start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL,"
	" first_ns INTEGER NOT NULL, last_ns INTEGER NOT NULL,"
	" rows INTEGER NOT NULL, bytes INTEGER NOT NULL);"
	"CREATE TABLE chunks (id INTEGER PRIMARY KEY, segment INTEGER NOT NULL,"
	" start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL,"
	" first_ns INTEGER NOT NULL, last_ns INTEGER NOT NULL,"
	" dictionary BLOB NOT NULL, data BLOB NOT NULL);"
	"CREATE INDEX chunk_times ON chunks (segment, id, start_ns, end_ns, first_ns, last_ns);";

// For what lies in the file itself, and will not go away.
#define refuse(db, err, ...) (db_set_damaged(db), fail(err, ERROR_DAMAGED, __VA_ARGS__))

void db_set_damaged(Db *db)
{
	g_atomic_int_compare_and_exchange(&db->fault, FILE_SOUND, FILE_DAMAGED);
}

bool db_error_is_damage(sqlite3 *sql)
{
	int code = sqlite3_errcode(sql);

	return code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR ||
	       sqlite3_extended_errcode(sql) == SQLITE_IOERR_SHORT_READ;
}

bool db_failed(Db *db, GError **err)
{
	int code = sqlite3_errcode(db->sql), system = sqlite3_system_errno(db->sql);
	const char *message = sqlite3_errmsg(db->sql);

	if (db_error_is_damage(db->sql))
		return refuse(
			db, err,
			"%s is damaged (%s); restore it from a copy, or move it away and record again",
			db->path, message);
	if (code == SQLITE_FULL)
		return fail(err, ERROR_FAILED, "cannot write %s: the disk is full; free some space",
			    db->path);
	return fail(
		err, ERROR_FAILED,
		"cannot use %s: %s (%s); check the disk and the rights to the file and its directory",
		db->path, message, system ? g_strerror(system) : sqlite3_errstr(code));
}

sqlite3_stmt *db_prepare(Db *db, const char *sql, const int64_t *values, int count, GError **err)
{
	sqlite3_stmt *statement = NULL;

	if (sqlite3_prepare_v2(db->sql, sql, -1, &statement, NULL))
		return db_failed(db, err), NULL;
	for (int i = 0; i < count; i++)
		sqlite3_bind_int64(statement, i + 1, values[i]);
	return statement;
}

bool db_execute(Db *db, const char *sql, GError **err)
{
	return !sqlite3_exec(db->sql, sql, NULL, NULL, NULL) || db_failed(db, err);
}

// Runs sql, and stores the first column of its first row, if any, in result.
bool db_run(Db *db, const char *sql, const int64_t *values, int count, int64_t *result,
	    GError **err)
{
	g_autoptr(sqlite3_stmt) statement = db_prepare(db, sql, values, count, err);
	if (!statement)
		return false;
	int step = sqlite3_step(statement);
	if (result)
		*result = step == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
	return step == SQLITE_ROW || step == SQLITE_DONE || db_failed(db, err);
}

bool db_has_table(Db *db, const char *name)
{
	return !sqlite3_table_column_metadata(db->sql, "main", name, NULL, NULL, NULL, NULL, NULL,
					      NULL);
}

// Gives better reasons than SQLite would. Sets is_new for a missing or empty file.
static bool check_file(Db *db, StoreMode mode, bool *is_new, GError **err)
{
	const char *path = db->path;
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
		return refuse(db, err, "%s is not a regular file; name a *.dwell recording", path);
	// SQLite would drop the log in both cases.
	g_auto(Wal) wal = wal_open(path, HISTORY_PAGE_BYTES);
	if (wal.is_broken || (!status.st_size && wal.last_page))
		return refuse(db, err, "%s or its log is damaged; restore it from a copy", path);
	if (!status.st_size)
		return *is_new ||
		       fail(err, ERROR_FAILED,
			    "%s is empty; make a recording with `dwell record -o FILE`", path);
	*is_new = false;
	if (read(fd, head, sizeof(head)) != sizeof(head) || memcmp(head, magic, sizeof(head)) != 0)
		return refuse(
			db, err,
			"%s is not a dwell recording, or its start is damaged; make one with `dwell record -o FILE`",
			path);
	return true;
}

static bool check_format(Db *db, GError **err)
{
	int64_t application, version;

	if (!db_run(db, "PRAGMA application_id", NULL, 0, &application, err) ||
	    !db_run(db, "PRAGMA user_version", NULL, 0, &version, err))
		return false;
	if (application != APPLICATION_ID || version < 1)
		return refuse(db, err,
			      "%s is a database of some other program; name a *.dwell recording",
			      db->path);
	if (version > STORE_FORMAT)
		return db->fault = FILE_LATER_FORMAT,
		       fail(err, ERROR_FAILED,
			    "%s has format %" PRId64
			    ", and this dwell reads up to %d; upgrade dwell",
			    db->path, version, STORE_FORMAT);
	return true;
}

bool db_is_later_format(const char *path)
{
	auto_fd fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint8_t header[APPLICATION_OFFSET + 4];

	return fd >= 0 && read(fd, header, sizeof(header)) == sizeof(header) &&
	       big_endian(header + APPLICATION_OFFSET, 4) == APPLICATION_ID &&
	       big_endian(header + VERSION_OFFSET, 4) > STORE_FORMAT;
}

void db_distrust(sqlite3 *sql)
{
	sqlite3_db_config(sql, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(sql, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(sql, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(sql, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
}

static bool configure(Db *db, GError **err)
{
	db_distrust(db->sql);
	sqlite3_busy_timeout(db->sql, BUSY_MS);
	return db_execute(db, "PRAGMA cache_size = -512; PRAGMA secure_delete = FAST", err);
}

static bool connect_to(Db *db, int flags, GError **err)
{
	// A relative name could read as a URI or as ":memory:".
	g_autofree char *path = g_canonicalize_filename(db->path, NULL);

	if (sqlite3_open_v2(path, &db->sql, flags | SQLITE_OPEN_NOMUTEX, NULL))
		return db_failed(db, err);
	return configure(db, err);
}

// The log needs shared memory, which some network file systems lack.
static bool use_log(Db *db, GError **err)
{
	if (db_execute(db,
		       "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
		       "PRAGMA journal_size_limit = 1048576; PRAGMA wal_autocheckpoint = 800;"
		       "SELECT count(*) FROM segments",
		       NULL))
		return true;
	if (sqlite3_extended_errcode(db->sql) == SQLITE_IOERR_SHMSIZE ||
	    sqlite3_errcode(db->sql) == SQLITE_FULL)
		return fail(err, ERROR_FAILED, "cannot write %s: the disk is full; free some space",
			    db->path);
	sqlite3_close(g_steal_pointer(&db->sql));
	return connect_to(db, SQLITE_OPEN_READWRITE, err) &&
	       db_execute(db, "PRAGMA locking_mode = EXCLUSIVE; SELECT count(*) FROM segments",
			  err);
}

static bool create(Db *db, StoreMode mode, GError **err)
{
	g_autofree char *sql =
		g_strdup_printf("%s PRAGMA application_id = %d; PRAGMA user_version = %d", schema,
				APPLICATION_ID, STORE_FORMAT);

	// Each chunk leaves about half a page empty.
	return (mode != STORE_HISTORY ||
		db_execute(db,
			   "PRAGMA page_size = " G_STRINGIFY(
				   HISTORY_PAGE_BYTES) "; PRAGMA auto_vacuum = INCREMENTAL",
			   err)) &&
	       db_transaction(db, db_execute(db, sql, err), err);
}

static bool check_pages(Db *db, GError **err)
{
	int64_t is_whole = true;

	db->needs_check = db_bytes(db) >= CHECKED_BYTES;
	if (!db_run(db, "SELECT count(bytes) FROM segments", NULL, 0, NULL, err) ||
	    (!db->needs_check && !db_run(db, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)",
					 NULL, 0, &is_whole, err)))
		return false;
	return is_whole ||
	       refuse(db, err, "%s is damaged (its pages do not fit together)", db->path);
}

// A file that was being created when a write failed has no tables yet.
static bool is_blank(Db *db)
{
	int64_t used = true;

	return db_run(db,
		      "SELECT count(*) OR (SELECT user_version FROM pragma_user_version) FROM sqlite_master",
		      NULL, 0, &used, NULL) &&
	       !used;
}

bool db_write_damage(Db *db, const char *note, int64_t until_ns, GError **err)
{
	if (!db_execute(db, "CREATE TABLE damage (until_ns, note)", err))
		return false;
	g_autoptr(sqlite3_stmt) insert = db_prepare(db, "INSERT INTO damage VALUES (?, ?)",
						    VALUES(until_ns), err);
	if (!insert)
		return false;
	db->damage = (DamageReport){ g_utf8_make_valid(note, -1), until_ns };
	sqlite3_bind_text(insert, 2, db->damage.note, -1, SQLITE_STATIC);
	return sqlite3_step(insert) == SQLITE_DONE || db_failed(db, err);
}

static void read_damage(Db *db)
{
	g_autoptr(sqlite3_stmt) select =
		db_has_table(db, "damage") ?
			db_prepare(db, "SELECT until_ns, substr(note, 1, 8000) FROM damage", NULL,
				   0, NULL) :
			NULL;

	if (select && sqlite3_step(select) == SQLITE_ROW && sqlite3_column_text(select, 1))
		db->damage = (DamageReport){
			g_utf8_make_valid((const char *)sqlite3_column_text(select, 1), -1),
			sqlite3_column_int64(select, 0)
		};
}

static bool open_checked(Db *db, StoreMode mode, GError **err)
{
	bool is_new;

	if (!check_file(db, mode, &is_new, err) ||
	    !connect_to(db,
			mode == STORE_READ ? SQLITE_OPEN_READONLY :
					     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
			err))
		return false;
	if (is_new || (mode == STORE_HISTORY && is_blank(db)))
		return create(db, mode, err);
	return check_format(db, err) && (mode != STORE_HISTORY || check_pages(db, err));
}

static Db *db_new(const char *path)
{
	Db *db = g_atomic_rc_box_new0(Db);

	g_mutex_init(&db->lock);
	db->path = g_strdup(path);
	return db;
}

Db *db_open(const char *path, StoreMode mode, FileFault *fault, GError **err)
{
	g_autoptr(Db) db = db_new(path);
	bool good = open_checked(db, mode, err) && (mode != STORE_HISTORY || use_log(db, err));

	*fault = db->fault;
	if (!good)
		return NULL;
	read_damage(db);
	db->is_read_only_file = mode == STORE_READ;
	if (mode != STORE_READ)
		db_start_watching(db);
	return g_steal_pointer(&db);
}

Db *db_open_target(const char *path, GError **err)
{
	g_autoptr(Db) db = db_new(path ?: "a temporary file in $TMPDIR or /var/tmp");
	g_autofree char *name = path ? g_canonicalize_filename(path, NULL) : g_strdup("");

	if (sqlite3_open(name, &db->sql))
		return db_failed(db, err), NULL;
	// A temporary file is not made until the cache is full.
	return db_execute(db, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384", err) ?
		       g_steal_pointer(&db) :
		       NULL;
}

Db *db_create(const char *path, GError **err)
{
	g_autoptr(Db) db = db_open_target(path, err);
	return db && create(db, STORE_HISTORY, err) ? g_steal_pointer(&db) : NULL;
}

Db *db_open_memory(void)
{
	Db *db = db_new("the history in memory");
	g_autoptr(GError) error = NULL;

	if (sqlite3_open(":memory:", &db->sql) || !create(db, STORE_HISTORY, &error))
		g_error("SQLite is out of memory");
	return db;
}

Db *db_open_bytes(GBytes *bytes, const char *name, GError **err)
{
	g_autoptr(Db) db = db_new(name);
	size_t size = g_bytes_get_size(bytes);
	void *copy = sqlite3_malloc64(size + 1);

	if (!copy || sqlite3_open(":memory:", &db->sql))
		g_error("SQLite is out of memory");
	memcpy(copy, g_bytes_get_data(bytes, NULL) ?: "", size);
	if (sqlite3_deserialize(db->sql, "main", copy, (int64_t)size, (int64_t)size,
				SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_READONLY))
		return db_failed(db, err), NULL;
	return configure(db, err) && check_format(db, err) ? g_steal_pointer(&db) : NULL;
}

Db *db_ref(Db *db)
{
	return g_atomic_rc_box_acquire(db);
}

// Closing would copy the log into the file, and remove whichever log has that name by now.
static void db_clear(void *item)
{
	Db *db = item;

	if (db->sql && db_look(db))
		sqlite3_db_config(db->sql, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_close(db->sql);
	g_free(db->path);
	g_free(db->damage.note);
	g_mutex_clear(&db->lock);
}

void db_unref(Db *db)
{
	g_atomic_rc_box_release_full(db, db_clear);
}

const char *db_fault_text(FileFault fault)
{
	return fault == FILE_DISPLACED	  ? "or its log was removed, renamed or replaced" :
	       fault == FILE_LATER_FORMAT ? "has a later format" :
					    "is damaged";
}

bool db_begin(Db *db, GError **err)
{
	FileFault fault = db_look(db);

	if (fault)
		return fail(err, ERROR_FAILED, "%s %s", db->path, db_fault_text(fault));
	return db_execute(db, "BEGIN IMMEDIATE", err);
}

bool db_end(Db *db, bool good, GError **err)
{
	good = good && db_execute(db, "COMMIT", err);
	if (!good)
		sqlite3_exec(db->sql, "ROLLBACK", NULL, NULL, NULL);
	db_note_own_write(db);
	return good;
}

uint64_t db_bytes(Db *db)
{
	int64_t pages = 0, unused = 0, page_size = 0;

	db_run(db, "PRAGMA page_count", NULL, 0, &pages, NULL);
	db_run(db, "PRAGMA freelist_count", NULL, 0, &unused, NULL);
	db_run(db, "PRAGMA page_size", NULL, 0, &page_size, NULL);
	return MAX(pages - unused, 0) * page_size;
}

bool db_is_over(Db *db, uint64_t max_bytes)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	return db_bytes(db) > max_bytes;
}
