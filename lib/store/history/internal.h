// What the files of the store share about a history. Unless it says otherwise, each function needs
// the store's lock.
#pragma once
#include "store/core/state.h"
#include "store/history/history.h"
#include "store/history/history_folder.h"

typedef struct History {
	HistoryFolder *folder;
	FileFault unopened; // why there is no file
	char *repair_failure;
	Retention retention;
	void (*log)(const char *message);
	char *trouble;
	int is_failing; // atomic: whether there is trouble
	bool has_told_trouble;
	uint64_t dropped_rows;
	uint64_t others_bytes; // of the size
} History;

// replace_file.c. Replaces the file if it has a fault. Returns whether it did, or whether failed,
// if that is not NULL, had been replaced already: then what failed is worth another try. A
// recording that is being read gets a temporary copy. Takes the lock itself.
bool store_repair(Store *store, const Db *failed);

// history.c
void history_free(History *history);
bool history_make_room(Store *store, GError **err);
// Opens the file if need be, moves into it what memory holds, and makes room for a chunk.
bool history_prepare(Store *store, GError **err);
void history_log(const Store *store, const char *format, ...) G_GNUC_PRINTF(2, 3);
// After each try to write; error is NULL if it went well.
void history_set_trouble(Store *store, const GError *error);
void history_put(Store *store, const Profile *chunk, Segment template);

// retention.c. The rows that are dropped are added to dropped_rows, if that is not NULL.
bool trim_to_size(const Store *store, Db *db, uint64_t max_bytes, uint64_t *dropped_rows,
		  GError **err);
// now_ns is on the clock that data ages by.
bool trim_to_age(Db *db, Retention retention, int64_t now_ns, GError **err);

// roll_up.c. Whether a segment that is still being written has enough for another instalment.
bool segment_is_due(Db *db, const Segment *segment);
// Adds an instalment to the segment's minute rollup. The last one also makes the hour's, and marks
// the segment as rolled. Takes the store's lock itself.
bool segment_roll_up(Store *store, Db *db, const Segment *segment, bool is_last, const int *stop,
		     GError **err);
