#include "store/history/internal.h"

#include "base/text.h"

#define SEGMENTS_PER_LIMIT 8
// Left free for the next chunk.
#define HEADROOM 32
// Room on the disk for all that memory can hold, and for the log.
#define RESERVE_BYTES (24u << 20)
// A file of a later format stays until the history that followed it takes this part of the size.
#define LATER_FORMAT_PART 4
// A sender that has been silent for this long is taken to have finished.
#define SILENCE_NS (2 * MINUTE)

void history_log(const Store *store, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	store->history->log(message);
}

static char *file_path(const Store *store)
{
	return folder_file(store->history->folder, store->history->folder->number);
}

// Why the file cannot be written until it has been replaced, or NULL. Caller frees.
static char *describe_fault(Store *store)
{
	FileFault fault = store->dbs[FILE_DB] ? db_watch(store->dbs[FILE_DB]) :
						store->history->unopened;
	if (!fault)
		return NULL;

	g_autofree char *path = file_path(store);
	return g_strdup_printf("%s %s, and %s%s", path, db_fault_text(fault),
			       store->history->repair_failure ? "saving it failed: " :
								"is about to be saved",
			       store->history->repair_failure ?: "");
}

static bool open_file(Store *store, GError **err)
{
	g_autoptr(GError) error = NULL;

	if (!store->dbs[FILE_DB] && !store->history->unopened) {
		g_autofree char *path = file_path(store);
		store->dbs[FILE_DB] = db_open(path, STORE_HISTORY, &store->history->unopened,
					      &error);
	}
	g_autofree char *fault = describe_fault(store);
	if (fault)
		return fail(err, ERROR_UNAVAILABLE, "%s", fault);
	return !error || (g_propagate_error(err, g_steal_pointer(&error)), false);
}

void history_set_trouble(Store *store, const GError *error)
{
	// That a file is about to be saved does not need saying, but that this has failed does.
	bool is_news = error &&
		       (error_code(error) != ERROR_UNAVAILABLE || store->history->repair_failure);

	if (is_news && !store->history->has_told_trouble)
		history_log(store,
			    "%s. Until then, the latest %u MiB of history are kept in memory",
			    error->message, MEMORY_BYTES >> 20);
	if (!error && store->history->has_told_trouble)
		history_log(store, "history is being written again, with what memory held");
	store->history->has_told_trouble = error && (is_news || store->history->has_told_trouble);
	g_atomic_int_set(&store->history->is_failing, !!error);
	g_free(store->history->trouble);
	store->history->trouble = error ? g_strdup(error->message) : NULL;
}

Store *history_open(const char *directory, Retention retention, void (*log)(const char *message))
{
	Store *store = store_new(NULL);
	g_autoptr(GError) error = NULL;

	store->history =
		g_memdup2(&(History){ folder_new(directory), .retention = retention, .log = log },
			  sizeof(History));
	store->max_segment_bytes = retention.max_bytes / SEGMENTS_PER_LIMIT;
	open_file(store, &error);
	history_set_trouble(store, error);
	store_repair(store, NULL);
	return store;
}

void history_free(History *history)
{
	folder_free(history->folder);
	g_free(history->repair_failure);
	g_free(history->trouble);
	g_free(history);
}

// What could be saved of them is in the file, so they go before any of that.
static void drop_set_aside(Store *store, uint64_t max_bytes)
{
	Db *db = store->dbs[FILE_DB];
	uint64_t aside;

	while (store->history->folder->number > 1 &&
	       (aside = folder_set_aside_bytes(store->history->folder))) {
		if (aside <= max_bytes && !db_is_over(db, max_bytes - aside))
			return;
		g_autofree char *path = folder_remove_set_aside(
			store->history->folder, !db_is_over(db, max_bytes / LATER_FORMAT_PART));
		if (!path)
			return;
		history_log(store,
			    "%s, which was set aside, is deleted to stay within --history-mb",
			    path);
	}
}

void history_leave_room(Store *store, uint64_t bytes)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	store->history->others_bytes = bytes;
}

bool history_make_room(Store *store, GError **err)
{
	uint64_t max_bytes = store->history->retention.max_bytes -
			     store->history->retention.max_bytes / HEADROOM;

	max_bytes -= MIN(store->history->others_bytes, max_bytes / 2);
	drop_set_aside(store, max_bytes);
	return trim_to_size(store, store->dbs[FILE_DB], max_bytes, NULL, err);
}

bool history_prepare(Store *store, GError **err)
{
	if (!open_file(store, err))
		return false;
	age_resume(store);
	return memory_db_flush(store, history_make_room, err) && history_make_room(store, err);
}

void history_put(Store *store, const Profile *chunk, Segment template)
{
	g_autoptr(GError) error = NULL;

	if (history_prepare(store, &error))
		store_write(store, store->dbs[FILE_DB], chunk, template, &error);
	history_set_trouble(store, error);
	if (!error)
		return;
	Db *memory = memory_db_open(store);
	trim_to_size(store, memory, MEMORY_BYTES, &store->history->dropped_rows, NULL);
	if (!store_write(store, memory, chunk, template, NULL))
		store->history->dropped_rows += profile_rows(chunk);
}

void history_watch(Store *store, const int *stop)
{
	g_autoptr(Db) db = store_file(store);

	if (db)
		db_check(db, stop);
	store_repair(store, NULL);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	if (!store->history->trouble)
		folder_reserve(store->history->folder,
			       MIN(RESERVE_BYTES, store->history->retention.max_bytes));
}

static gboolean is_silent(void *stream, void *writer, void *now_ns)
{
	return ((Writer *)writer)->last_ns < *(int64_t *)now_ns - SILENCE_NS;
}

// The oldest that is finished and not rolled, or due for an instalment; its id is 0 if there is
// none.
static Segment next_to_roll(Store *store, int64_t now_ns)
{
	Db *db = store->dbs[FILE_DB];
	g_autoptr(GArray) segments =
		segments_find(db, "NOT resolution_ns AND NOT rolled ORDER BY id", NULL, 0, NULL);

	g_hash_table_foreach_remove(store->writers, is_silent, &now_ns);
	for (guint i = 0; segments && i < segments->len; i++) {
		const Segment *segment = &g_array_index(segments, Segment, i);
		if (!store_is_writing(store, db, segment) || segment_is_due(db, segment))
			return *segment;
	}
	return (Segment){};
}

// What fails here is tried again, and is reported when a chunk meets the same trouble.
bool history_maintain(Store *store, int64_t now_ns, const int *stop)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	age_start(store, now_ns);
	if (!store->dbs[FILE_DB] || store->dbs[MEMORY_DB] || !store->age.has_resumed)
		return false;

	g_autoptr(Db) db = db_ref(store->dbs[FILE_DB]);
	Segment segment = next_to_roll(store, now_ns);
	bool is_last = !store_is_writing(store, db, &segment);
	if (!segment.id || !is_last) {
		trim_to_age(db, store->history->retention, now_ns + store->age.offset_ns, NULL);
		age_save(store, now_ns);
		history_make_room(store, NULL);
	}
	g_clear_pointer(&locker, g_mutex_locker_free);
	return segment.id && segment_roll_up(store, db, &segment, is_last, stop, NULL);
}

bool history_is_failing(Store *store)
{
	return store->history && g_atomic_int_get(&store->history->is_failing);
}

HistoryStatus history_status(Store *store)
{
	HistoryStatus status = {};

	store_span_of(store, "NOT resolution_ns", &status.detail, NULL);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	const History *history = store->history;
	Db *db = store->dbs[FILE_DB];

	status.path = db ? g_strdup(db->path) : file_path(store);
	status.damage = g_strdup(store->damage ?: db ? db->damage.note : NULL);
	if (!history)
		return status;
	status.max_bytes = history->retention.max_bytes;
	status.dropped_rows = history->dropped_rows;
	status.trouble = describe_fault(store) ?: g_strdup(history->trouble);
	status.set_aside_bytes = folder_set_aside_bytes(history->folder);
	return status;
}

void history_status_clear(HistoryStatus *status)
{
	g_free(status->path);
	g_free(status->trouble);
	g_free(status->damage);
}
