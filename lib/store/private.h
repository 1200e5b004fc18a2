// Shared by the files of the store.
#pragma once
#include "store/folder.h"
#include "store/history.h"
#include "store/segment.h"

#define ROLLUP_NOTE "This answer uses rollups"
#define LOST_NAMES_NOTE \
	"Some names were lost to damage in the file, and show as " MARKER_DAMAGED "."
// The clocks are read one after the other, so their differences jitter.
#define CLOCK_STEP_NS (100 * MILLISECOND)

// The segment that one source of chunks is adding to.
typedef struct {
	Packer packer;	 // without a dictionary between segments
	Db *db;		 // which holds it; only compared
	int64_t last_ns; // when it was last added to, on the monotonic clock
} Writer;

// The clock that data ages by; see age.c.
typedef struct {
	bool has_started, has_resumed;
	int64_t started_ns; // monotonic
	int64_t offset_ns;  // added to the monotonic clock, gives this one
} AgeClock;

#define SPARE_BYTES (16u << 20)

enum { FILE_DB, SPARE_DB, DBS };

struct Store {
	const IdleRules *idle_rules;
	GMutex mending;	      // held while the file is replaced; taken before the lock
	int64_t next_mend_ns; // monotonic; needs only that
	GMutex lock;	      // for all the rest; taken before a database's
	// The spare is in memory, and takes what a history's file will not. Either can be NULL.
	Db *dbs[DBS];
	GHashTable *writers; // ID(stream) to Writer
	int64_t stream;	     // of the chunks that this process makes
	Clocks clocks;
	AgeClock age;
	bool are_dates_settled;
	bool is_nameless; // a recording whose file was removed, renamed or replaced

	// Only for a history.
	Folder *folder;
	FileFault unopened; // why there is no file
	char *mend_failure;
	char *damage; // that a query has met
	Retention retention;
	void (*log)(const char *message);
	char *trouble;
	int is_failing; // atomic: whether there is trouble
	bool has_told_trouble;
	uint64_t dropped_rows;
};

// Unix time at the monotonic clock's 0.
static inline int64_t clocks_unix_ns(Clocks clocks)
{
	return clocks.suspended_ns + clocks.boot_ns;
}

// These take the store's lock themselves.

// store.c. A reference, or NULL.
Db *store_file(Store *store);

// mend.c
Db *mend_open_for_reading(const char *path, GError **err);
// Replaces the file if it has a fault. Returns whether it did, or whether failed, if that is not
// NULL, had been replaced already: then what failed is worth another try.
bool store_mend(Store *store, const Db *failed);

// The others that take a Store need its lock.

// age.c. Only the first call's time counts.
void age_start(Store *store, int64_t monotonic_ns);
// Goes on from the file's clock, if the file has only now been opened.
void age_resume(Store *store);
// Notes in the file how long nothing has been written to it.
void age_save(Store *store, int64_t monotonic_ns);

// dates.c. A random number whose upper bits tell this boot from others.
int64_t store_new_stream(void);
// Takes over the clocks if they have been stepped. now_ns is monotonic.
void dates_follow(Store *store, Clocks clocks, int64_t now_ns);
// Dates the segments anew after a start or a step. What fails is done by the next call.
void dates_settle(Store *store);

// store.c
Store *store_new(void);
// Continues the stream's segment in that database, or begins one like the template, whose
// written_ns is monotonic.
bool store_write(Store *store, Db *db, const Profile *chunk, Segment template, GError **err);
// For a recording: whether its file has lost its name, in which case it is kept writable.
bool store_has_no_name(Store *store);
bool store_is_writing(const Store *store, const Db *db, const Segment *segment);
// Of the segments that meet an SQL condition.
bool store_span_of(Store *store, const char *condition, Span *span, GError **err);

// spare.c
Db *spare_open(Store *store);
// Moves all that it holds into the file, the oldest first.
bool spare_empty(Store *store, GError **err);

// history.c
bool history_make_room(Store *store, GError **err);
// Opens the file if need be, moves into it what memory holds, and makes room for a chunk.
bool history_prepare(Store *store, GError **err);
void history_tell(const Store *store, const char *format, ...) G_GNUC_PRINTF(2, 3);
// After each try to write; error is NULL if it went well.
void history_set_trouble(Store *store, const GError *error);
void history_put(Store *store, const Profile *chunk, Segment template);

// trim.c. The rows that are dropped are added to dropped_rows, if that is not NULL.
bool trim_to_size(const Store *store, Db *db, uint64_t max_bytes, uint64_t *dropped_rows,
		  GError **err);
// now_ns is on the clock that data ages by.
bool trim_to_age(Db *db, Retention retention, int64_t now_ns, GError **err);

// roll.c. Whether a segment that is still being written has enough for another instalment.
bool segment_is_due(Db *db, const Segment *segment);
// Adds an instalment to the segment's minute rollup. The last one also makes the hour's, and marks
// the segment as rolled. Takes the store's lock itself.
bool segment_roll(Store *store, Db *db, const Segment *segment, bool is_last, const int *stop,
		  GError **err);
