// One SQLite database in dwell's format.
#pragma once
#include "store/store.h"

#include <sqlite3.h>

typedef struct {
	GMutex lock; // around every use of sql
	char *path;
	sqlite3 *sql;
	int is_damaged; // atomic; once set, nothing more is written
} Db;

// On failure, is_foreign says whether the fault lies in what the file holds.
Db *db_open(const char *path, StoreMode mode, bool *is_foreign, GError **err);
Db *db_open_memory(void);
// For reading only.
Db *db_open_bytes(GBytes *bytes, const char *name, GError **err);
Db *db_ref(Db *db);
void db_unref(Db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Db, db_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

// The rest need the lock.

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
// Sets err from SQLite's last failure, with a remedy, and returns false.
bool db_failed(Db *db, GError **err);
// Without the pages that are free for reuse.
uint64_t db_bytes(Db *db);

#define VALUES(...)                       \
	(const int64_t[]){ __VA_ARGS__ }, \
		(int)(sizeof((int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t))
