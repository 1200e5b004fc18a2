// One SQLite database in dwell's format.
#pragma once
#include "base/clock.h"
#include "base/error.h"
#include "store/file/modes.h"

#include <sqlite3.h>
#include <sys/stat.h>

// What is wrong with a file, and will not go away by itself.
typedef enum {
	FILE_SOUND,
	FILE_DAMAGED,
	FILE_LATER_FORMAT,
	FILE_DISPLACED, // it or its log was removed, renamed or replaced while it was open
} FileFault;

// The files of a database with a write-ahead log.
enum { MAIN_FILE, LOG_FILE, INDEX_FILE, DB_FILES };

typedef struct {
	dev_t device;
	ino_t inode; // 0 if there is no such file
	int64_t bytes, modified_ns;
	bool is_unknown;
} FileMark;

// Left by the salvage that the database came from.
typedef struct {
	char *note;	  // or NULL
	int64_t until_ns; // the Unix time up to which data may be missing
} DamageReport;

typedef struct {
	GMutex lock; // around every use of sql, and of marks
	char *path;
	sqlite3 *sql;
	int fault;	 // an atomic FileFault; once set, nothing more is written
	int needs_check; // atomic
	bool is_read_only_file;
	FileMark marks[DB_FILES]; // as of our last write
	DamageReport damage;	  // fixed before it is shared
} Db;

// On failure, fault says whether the reason lies in the file.
Db *db_open(const char *path, StoreMode mode, FileFault *fault, GError **err);
// An empty file without a journal, which is of use only if all writes to it succeed. The first is
// temporary if path is NULL, and has our tables; the second is for a copy.
Db *db_create(const char *path, GError **err);
Db *db_open_target(const char *path, GError **err);
Db *db_open_memory(void);
// For reading only.
Db *db_open_bytes(GBytes *bytes, const char *name, GError **err);
Db *db_ref(Db *db);
void db_unref(Db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Db, db_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

// Only for a file that is not open in this process.
bool db_is_later_format(const char *path);
// Keeps a file from elsewhere from running its own SQL.
void db_distrust(sqlite3 *sql);
bool db_error_is_damage(sqlite3 *sql);
void db_set_damaged(Db *db);
// Follows the file's name in a message.
const char *db_fault_text(FileFault fault);

// Takes the lock itself.
bool db_is_over(Db *db, uint64_t max_bytes);

// db_watch.c. These take the lock themselves.

// Looks at the files, and returns the fault.
FileFault db_watch(Db *db);
// Reads all of its pages if that has not been done, or if someone else has written to it since.
void db_check(Db *db, const int *stop);
bool db_has_its_name(Db *db);
void db_remove_own_log(Db *db);
// Works through the open descriptors.
bool db_copy(Db *db, const char *path, GError **err);

// The rest need the lock.

// db_watch.c
void db_start_watching(Db *db);
void db_note_own_write(Db *db);
FileFault db_look(Db *db);

bool db_write_damage(Db *db, const char *note, int64_t until_ns, GError **err);

// Prepares sql with its first parameters bound to count integers.
sqlite3_stmt *db_prepare(Db *db, const char *sql, const int64_t *values, int count, GError **err);
// Runs it, and stores the first column of its first row, or else 0, in result if that is not NULL.
bool db_run(Db *db, const char *sql, const int64_t *values, int count, int64_t *result,
	    GError **err);
// Any number of statements.
bool db_execute(Db *db, const char *sql, GError **err);
bool db_has_table(Db *db, const char *name);
bool db_begin(Db *db, GError **err);
// Commits if all went well, and otherwise rolls back.
bool db_end(Db *db, bool good, GError **err);
// Evaluates work, a bool, between the two.
#define db_transaction(db, work, err) ({ db_begin(db, err) && db_end(db, work, err); })
// Sets err from SQLite's last failure, with a remedy, and returns false.
bool db_failed(Db *db, GError **err);
// Without the pages that are free for reuse.
uint64_t db_bytes(Db *db);

#define VALUES(...)                       \
	(const int64_t[]){ __VA_ARGS__ }, \
		(int)(sizeof((int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t))
