// A daemon's Store: bounded, rolled up as it ages, and at work whatever happens to its file.
#pragma once
#include "model/profile.h"

typedef struct Store Store;

typedef struct {
	uint64_t max_bytes;
	int64_t detail_ns, rollups_ns; // how long each is kept
} Retention;

// Uses the latest history file in the directory. One that is damaged or of a later format is set
// aside, and the next is begun with all that can be read of it. log is told of each such trouble,
// with the Store locked.
Store *history_open(const char *directory, Retention retention, void (*log)(const char *message));

// So much of the size is taken by other files.
void history_leave_room(Store *store, uint64_t bytes);

// Saves the file if it has been damaged, removed or replaced; until then, chunks go to memory.
// Cheap while all is well. Gives up a check once *stop is set.
void history_watch(Store *store, const int *stop);

// Rolls up one finished segment. If none is left, drops what is too old, and rolls up the whole
// minutes of a growing one if those are many rows. Returns whether there may be more to do. Gives
// up early once *stop is set. now_ns is monotonic. For one thread only.
bool history_maintain(Store *store, int64_t now_ns, const int *stop);

typedef struct {
	char *path;
	char *trouble; // why new data is in memory only, or NULL
	char *damage;  // what could not be read, or NULL
	uint64_t max_bytes, set_aside_bytes;
	uint64_t dropped_rows; // from memory, before the file took them
	Span detail;	       // the part that has full detail
} HistoryStatus;

// Whether the last write or repair failed. Does not wait for the disk.
bool history_is_failing(Store *store);
HistoryStatus history_status(Store *store);
void history_status_clear(HistoryStatus *status);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HistoryStatus, history_status_clear)
