#include "store/private.h"

#include "base/text.h"

#define SPARE_BYTES (16u << 20)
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
		g_mutex_lock(&db->lock);
		uint64_t bytes = db_bytes(db);
		g_mutex_unlock(&db->lock);
		if (bytes + aside <= max_bytes)
			return;
		g_autofree char *path = folder_remove_set_aside(
			store->folder, bytes <= max_bytes / LATER_FORMAT_PART);
		if (!path)
			return;
		history_tell(store,
			     "%s, which was set aside, is deleted to stay within --history-mb",
			     path);
	}
}

static bool make_room(Store *store, GError **err)
{
	uint64_t max_bytes = store->retention.max_bytes - store->retention.max_bytes / HEADROOM;

	drop_set_aside(store, max_bytes);
	return trim_to_size(store, store->dbs[FILE_DB], max_bytes, NULL, err);
}

static bool move_segment(Store *store, const Segment *segment, GError **err)
{
	Db *from = store->dbs[SPARE_DB], *to = store->dbs[FILE_DB];
	g_autoptr(GArray) chunks = segment_list(from, segment, (Span){ INT64_MIN, INT64_MAX }, err);
	Segment copy = *segment;

	if (!chunks || !make_room(store, err))
		return false;
	array_each(Packed, chunk, chunks)
		if (!segment_fetch(from, segment, chunk, err))
			return false;
	g_autoptr(GMutexLocker) to_locker = g_mutex_locker_new(&to->lock);
	g_autoptr(GMutexLocker) from_locker = g_mutex_locker_new(&from->lock);
	copy.id = 0;
	if (!db_begin(to, err) ||
	    !db_end(to, segment_insert(to, &copy, (Packed *)chunks->data, chunks->len, err), err))
		return false;
	if (store_is_writing(store, from, segment))
		g_hash_table_remove(store->writers, ID(segment->stream));
	return segment_delete(from, segment->id, err);
}

static bool empty_spare(Store *store, GError **err)
{
	if (!store->dbs[SPARE_DB])
		return true;
	g_autoptr(GArray) segments = segments_find(store->dbs[SPARE_DB], "true ORDER BY id", NULL,
						   0, err);
	if (!segments)
		return false;
	array_each(const Segment, segment, segments)
		if (!move_segment(store, segment, err))
			return false;
	g_clear_pointer(&store->dbs[SPARE_DB], db_unref);
	return true;
}

bool history_prepare(Store *store, GError **err)
{
	if (!open_file(store, err))
		return false;
	age_resume(store);
	return empty_spare(store, err) && make_room(store, err);
}

void history_put(Store *store, const Profile *chunk, Segment template)
{
	g_autoptr(GError) error = NULL;

	if (history_prepare(store, &error))
		store_write(store, store->dbs[FILE_DB], chunk, template, &error);
	history_set_trouble(store, error);
	if (!error)
		return;
	Db *spare = store->dbs[SPARE_DB] = store->dbs[SPARE_DB] ?: db_open_memory();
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

static bool say_what_is_lost(Store *store, const GError *cause, GError **err)
{
	Db *db = store->dbs[FILE_DB], *spare = store->dbs[SPARE_DB];
	bool is_displaced = db && db_watch(db) == FILE_DISPLACED;
	Span span = {};
	int64_t rows = 0;

	for (int i = is_displaced ? FILE_DB : SPARE_DB; i < (spare ? DBS : SPARE_DB); i++) {
		g_autoptr(GArray) segments = segments_find(store->dbs[i], "true", NULL, 0, NULL);
		for (guint at = 0; segments && at < segments->len; at++) {
			const Segment *segment = &g_array_index(segments, Segment, at);
			Span window = span_shift(segment->window, segment->clock_ns);
			span = span.end_ns ? span_join(span, window) : window;
			rows += segment->rows;
		}
	}
	return !span.end_ns ||
	       fail(err, ERROR_FAILED, "%s of history, from %s on, is lost (%s rows): %s",
		    text_duration(span_length(span)).s, text_instant(span.start_ns).s,
		    text_count(rows).s, cause->message);
}

bool history_finish(Store *store, GError **err)
{
	g_autoptr(GError) error = NULL;

	folder_release(store->folder);
	// The first try may be what finds damage.
	for (int tries = 0; tries < 2; tries++) {
		store->next_mend_ns = 0;
		store_mend(store, NULL);
		g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
		g_clear_error(&error);
		if (history_prepare(store, &error))
			return history_set_trouble(store, NULL), true;
	}
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	return say_what_is_lost(store, error, err);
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
bool history_tend(Store *store, const IdleRules *rules, int64_t now_ns, const int *stop)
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
		make_room(store, NULL);
	}
	g_clear_pointer(&locker, g_mutex_locker_free);
	return segment.id && segment_roll(store, db, &segment, is_last, rules, stop, NULL);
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
