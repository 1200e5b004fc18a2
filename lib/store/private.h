// Shared by the files of the store.
#pragma once
#include "store/chunk.h"
#include "store/store.h"

#include <sqlite3.h>

struct Store {
	GMutex lock; // around every use of db and the fields below it
	char *path;
	sqlite3 *db;

	// The segment being written.
	int64_t segment;       // 0 until its first chunk is stored
	int64_t first_segment; // of those that this Store wrote
	int64_t segment_start_ns;
	uint64_t segment_bytes, max_segment_bytes;
	Dict *shared;
	DictMark written;
	Clocks clocks;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

// Prepares sql with its first parameters bound to count integers.
sqlite3_stmt *store_prepare(Store *store, const char *sql, const int64_t *values, int count,
			    GError **err);
// Sets err from SQLite's last failure, with a remedy, and returns false.
bool store_failed(Store *store, GError **err);

#define VALUES(...)                       \
	(const int64_t[]){ __VA_ARGS__ }, \
		(int)(sizeof((int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t))
