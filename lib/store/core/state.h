// What a Store holds, and how chunks get into its databases. Only for the files of the store.
#pragma once
#include "classify/idle.h"
#include "store/core/wall_clock.h"
#include "store/file/segment.h"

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

// The clock that data ages by; see age_clock.c.
typedef struct {
	bool has_started, has_resumed;
	int64_t started_ns; // monotonic
	int64_t offset_ns;  // added to the monotonic clock, gives this one
} AgeClock;

#define MEMORY_BYTES (16u << 20)

enum { FILE_DB, MEMORY_DB, DBS };

typedef struct Store {
	const IdleRules *idle_rules;
	GMutex repairing;	// held while the file is replaced; taken before the lock
	int64_t next_repair_ns; // monotonic; needs only that
	GMutex lock;		// for all the rest; taken before a database's
	// The one in memory takes what the file will not. Either can be NULL.
	Db *dbs[DBS];
	GHashTable *writers; // ID(stream) to Writer
	int64_t stream;	     // of the chunks that this process makes
	Clocks clocks;
	AgeClock age;
	bool are_dates_settled;
	bool is_nameless; // a recording whose file was removed, renamed or replaced
	char *damage;	  // that a query has met
	uint64_t max_segment_bytes;

	struct History *history; // NULL for a recording
} Store;

// These take the store's lock themselves.

// state.c. A reference, or NULL.
Db *store_file(Store *store);
// Those that meet an SQL condition, as for segments_find(), from the file and then from memory.
GArray *store_find_segments(Store *store, const char *condition, const int64_t *values, int count,
			    GError **err);
bool store_span_of(Store *store, const char *condition, Span *span, GError **err);

// The others that take a Store need its lock.

// age_clock.c. Only the first call's time counts.
void age_start(Store *store, int64_t monotonic_ns);
// Goes on from the file's clock, if the file has only now been opened.
void age_resume(Store *store);
// Notes in the file how long nothing has been written to it.
void age_save(Store *store, int64_t monotonic_ns);

// segment_dates.c. A random number whose upper bits tell this boot from others.
int64_t store_new_stream(void);
// Takes over the clocks if they have been stepped. now_ns is monotonic.
void dates_follow(Store *store, Clocks clocks, int64_t now_ns);
// Dates the segments anew after a start or a step. What fails is done by the next call.
void dates_settle(Store *store);

// state.c. Each takes the file, which can be NULL.
Store *store_new(Db *file);
void store_adopt_file(Store *store, Db *file);
// Continues the stream's segment in that database, or begins one like the template, whose
// written_ns is monotonic.
bool store_write(Store *store, Db *db, const Profile *chunk, Segment template, GError **err);
bool store_is_writing(const Store *store, const Db *db, const Segment *segment);

// memory_db.c
Db *memory_db_open(Store *store);
// Moves all that it holds into the file, the oldest first. make_room, if not NULL, is called before
// each segment.
bool memory_db_flush(Store *store, bool (*make_room)(Store *store, GError **err), GError **err);
// After the last try has failed for that cause: copies what is in no named file to one in $TMPDIR
// or /var/tmp. Fails unless there is nothing, and says what became of it.
bool store_save_elsewhere(Store *store, const GError *cause, GError **err);
