#include "store/private.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

#define SPARE_BYTES (16u << 20)
// Left free for the next chunk.
#define HEADROOM 32
// Each failure of this kind would otherwise leave one more file.
#define MAX_FILES 100
// A sender that has been silent for this long is taken to have finished.
#define SILENCE_NS (2 * MINUTE)

static char *file_path(const Store *store)
{
	return store->file_number == 1 ?
		       g_build_filename(store->directory, "history.dwell", NULL) :
		       g_strdup_printf("%s/history-%u.dwell", store->directory, store->file_number);
}

static unsigned latest_number(const char *directory)
{
	g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
	unsigned latest = 1;

	for (const char *name; listing && (name = g_dir_read_name(listing));)
		if (g_regex_match_simple("^history-[1-9][0-9]?[0-9]?\\.dwell$", name, G_REGEX_RAW,
					 0))
			latest = MAX(latest, g_ascii_strtoull(name + strlen("history-"), NULL, 10));
	return latest;
}

static G_GNUC_PRINTF(2, 3) void tell(const Store *store, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	store->log(message);
}

// The remedy that suits a recording comes after the semicolon.
static void leave_file(Store *store, const char *why)
{
	g_clear_pointer(&store->dbs[FILE_DB], db_unref);
	g_hash_table_remove_all(store->writers);
	store->file_number++;
	g_autofree char *next = file_path(store);
	tell(store, "%.*s; it is left as it is, and history starts anew in %s",
	     (int)strcspn(why, ";"), why, next);
}

static bool open_file(Store *store, GError **err)
{
	while (!store->dbs[FILE_DB]) {
		g_autofree char *path = file_path(store);
		g_autoptr(GError) error = NULL;
		bool is_foreign = false;
		store->dbs[FILE_DB] = db_open(path, STORE_HISTORY, &is_foreign, &error);
		if (error && (!is_foreign || store->file_number >= MAX_FILES))
			return g_propagate_error(err, g_steal_pointer(&error)), false;
		if (error)
			leave_file(store, error->message);
	}
	return true;
}

void history_set_trouble(Store *store, const GError *error)
{
	if (error && !store->trouble)
		tell(store, "%s. Until then, the latest %u MiB of history are kept in memory",
		     error->message, SPARE_BYTES >> 20);
	if (!error && store->trouble)
		tell(store, "history is being written again, with what memory held");
	g_free(store->trouble);
	store->trouble = error ? g_strdup(error->message) : NULL;
}

Store *history_open(const char *directory, Retention retention, void (*log)(const char *message))
{
	Store *store = store_new();
	g_autoptr(GError) error = NULL;

	store->directory = g_strdup(directory);
	store->file_number = latest_number(directory);
	store->retention = retention;
	store->log = log;
	open_file(store, &error);
	history_set_trouble(store, error);
	return store;
}

static bool make_room(Store *store, GError **err)
{
	uint64_t max_bytes = store->retention.max_bytes;
	return trim_to_size(store, store->dbs[FILE_DB], max_bytes - max_bytes / HEADROOM, NULL,
			    err);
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

static bool try_to_prepare(Store *store, GError **err)
{
	Db *db = store->dbs[FILE_DB];

	if (db && g_atomic_int_get(&db->is_damaged) && store->file_number < MAX_FILES) {
		g_autofree char *why = g_strconcat(db->path, " is damaged", NULL);
		leave_file(store, why);
	}
	if (!open_file(store, err))
		return false;
	age_resume(store);
	return empty_spare(store, err) && make_room(store, err);
}

// Damage that the first try finds leads the second to a new file.
bool history_prepare(Store *store, GError **err)
{
	g_autoptr(GError) error = NULL;

	if (try_to_prepare(store, &error))
		return true;
	if (store->dbs[FILE_DB] && g_atomic_int_get(&store->dbs[FILE_DB]->is_damaged))
		return try_to_prepare(store, err);
	return g_propagate_error(err, g_steal_pointer(&error)), false;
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

HistoryStatus history_status(Store *store)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	Db *db = store->dbs[FILE_DB];
	HistoryStatus status = { db ? g_strdup(db->path) : file_path(store),
				 g_strdup(store->trouble), store->retention.max_bytes,
				 store->dropped_rows };

	store_span_of(store, "NOT resolution_ns", &status.detail, NULL);
	return status;
}

void history_status_clear(HistoryStatus *status)
{
	g_free(status->path);
	g_free(status->trouble);
}
