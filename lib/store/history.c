#include "store/private.h"

#include "base/text.h"

// Left free for the next chunk.
#define HEADROOM 32
// Room on the disk for all that memory can hold, and for the log.
#define RESERVE_BYTES (24u << 20)
// A file of a later format stays until the history that followed it takes this part of the size.
#define LATER_FORMAT_PART 4
// A sender that has been silent for this long is taken to have finished.
#define SILENCE_NS (2 * MINUTE)

void history_tell(const Store *store, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	store->log(message);
}

static char *file_path(const Store *store)
{
	return folder_file(store->folder, store->folder->number);
}

// Why the file cannot be written until it has been replaced, or NULL. Caller frees.
static char *describe_fault(Store *store)
{
	FileFault fault = store->dbs[FILE_DB] ? db_watch(store->dbs[FILE_DB]) : store->unopened;
	if (!fault)
		return NULL;

	g_autofree char *path = file_path(store);
	return g_strdup_printf("%s %s, and %s%s", path, db_fault_text(fault),
			       store->mend_failure ? "saving it failed: " : "is about to be saved",
			       store->mend_failure ?: "");
}

static bool open_file(Store *store, GError **err)
{
	g_autoptr(GError) error = NULL;

	if (!store->dbs[FILE_DB] && !store->unopened) {
		g_autofree char *path = file_path(store);
		store->dbs[FILE_DB] = db_open(path, STORE_HISTORY, &store->unopened, &error);
	}
	g_autofree char *fault = describe_fault(store);
	if (fault)
		return fail(err, ERROR_UNAVAILABLE, "%s", fault);
	return !error || (g_propagate_error(err, g_steal_pointer(&error)), false);
}

void history_set_trouble(Store *store, const GError *error)
{
	// That a file is about to be saved does not need saying, but that this has failed does.
	bool is_news = error && (error_code(error) != ERROR_UNAVAILABLE || store->mend_failure);

	if (is_news && !store->has_told_trouble)
		history_tell(store,
			     "%s. Until then, the latest %u MiB of history are kept in memory",
			     error->message, SPARE_BYTES >> 20);
	if (!error && store->has_told_trouble)
		history_tell(store, "history is being written again, with what memory held");
	store->has_told_trouble = error && (is_news || store->has_told_trouble);
	g_atomic_int_set(&store->is_failing, !!error);
	g_free(store->trouble);
	store->trouble = error ? g_strdup(error->message) : NULL;
}

Store *history_open(const char *directory, Retention retention, void (*log)(const char *message))
{
	Store *store = store_new();
	g_autoptr(GError) error = NULL;

	store->folder = folder_new(directory);
	store->retention = retention;
	store->log = log;
	open_file(store, &error);
	history_set_trouble(store, error);
	store_mend(store, NULL);
	return store;
}

// What could be saved of them is in the file, so they go before any of that.
static void drop_set_aside(Store *store, uint64_t max_bytes)
{
	Db *db = store->dbs[FILE_DB];
	uint64_t aside;

	while (store->folder->number > 1 && (aside = folder_set_aside_bytes(store->folder))) {
		if (aside <= max_bytes && !db_is_over(db, max_bytes - aside))
			return;
		g_autofree char *path = folder_remove_set_aside(
			store->folder, !db_is_over(db, max_bytes / LATER_FORMAT_PART));
		if (!path)
			return;
		history_tell(store,
			     "%s, which was set aside, is deleted to stay within --history-mb",
			     path);
	}
}

bool history_make_room(Store *store, GError **err)
{
	uint64_t max_bytes = store->retention.max_bytes - store->retention.max_bytes / HEADROOM;

	drop_set_aside(store, max_bytes);
	return trim_to_size(store, store->dbs[FILE_DB], max_bytes, NULL, err);
}

bool history_prepare(Store *store, GError **err)
{
	if (!open_file(store, err))
		return false;
	age_resume(store);
	return spare_empty(store, err) && history_make_room(store, err);
}

void history_put(Store *store, const Profile *chunk, Segment template)
{
	g_autoptr(GError) error = NULL;

	if (history_prepare(store, &error))
		store_write(store, store->dbs[FILE_DB], chunk, template, &error);
	history_set_trouble(store, error);
	if (!error)
		return;
	Db *spare = spare_open(store);
	trim_to_size(store, spare, SPARE_BYTES, &store->dropped_rows, NULL);
	if (!store_write(store, spare, chunk, template, NULL))
		store->dropped_rows += profile_rows(chunk);
}

void history_watch(Store *store, const int *stop)
{
	g_autoptr(Db) db = store_file(store);

	if (db)
		db_check(db, stop);
	store_mend(store, NULL);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	if (!store->trouble)
		folder_reserve(store->folder, MIN(RESERVE_BYTES, store->retention.max_bytes));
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
bool history_tend(Store *store, int64_t now_ns, const int *stop)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	age_start(store, now_ns);
	if (!store->dbs[FILE_DB] || store->dbs[SPARE_DB] || !store->age.has_resumed)
		return false;

	g_autoptr(Db) db = db_ref(store->dbs[FILE_DB]);
	Segment segment = next_to_roll(store, now_ns);
	bool is_last = !store_is_writing(store, db, &segment);
	if (!segment.id || !is_last) {
		trim_to_age(db, store->retention, now_ns + store->age.offset_ns, NULL);
		age_save(store, now_ns);
		history_make_room(store, NULL);
	}
	g_clear_pointer(&locker, g_mutex_locker_free);
	return segment.id && segment_roll(store, db, &segment, is_last, stop, NULL);
}

bool history_is_failing(Store *store)
{
	return g_atomic_int_get(&store->is_failing);
}

HistoryStatus history_status(Store *store)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	Db *db = store->dbs[FILE_DB];
	HistoryStatus status = { .path = db ? g_strdup(db->path) : file_path(store),
				 .damage = g_strdup(store->damage ?:
							    db	  ? db->damage.note :
								    NULL),
				 .max_bytes = store->retention.max_bytes,
				 .dropped_rows = store->dropped_rows };

	if (store->folder) {
		status.trouble = describe_fault(store) ?: g_strdup(store->trouble);
		status.set_aside_bytes = folder_set_aside_bytes(store->folder);
	}
	store_span_of(store, "NOT resolution_ns", &status.detail, NULL);
	return status;
}

void history_status_clear(HistoryStatus *status)
{
	g_free(status->path);
	g_free(status->trouble);
	g_free(status->damage);
}
