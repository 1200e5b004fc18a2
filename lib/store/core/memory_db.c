// The database in memory that takes what the file will not, and how its contents get to a disk.
#include "store/core/state.h"

#include "base/fd.h"
#include "base/text.h"

#include <fcntl.h>

Db *memory_db_open(Store *store)
{
	return store->dbs[MEMORY_DB] = store->dbs[MEMORY_DB] ?: db_open_memory();
}

static bool move_segment(Store *store, const Segment *segment, GError **err)
{
	Db *from = store->dbs[MEMORY_DB], *to = store->dbs[FILE_DB];
	g_autoptr(GArray) chunks = segment_list(from, segment, ALWAYS, err);
	Segment copy = *segment;

	if (!chunks)
		return false;
	array_each(PackedChunk, chunk, chunks)
		if (!segment_fetch(from, segment, chunk, err))
			return false;
	g_autoptr(GMutexLocker) to_locker = g_mutex_locker_new(&to->lock);
	g_autoptr(GMutexLocker) from_locker = g_mutex_locker_new(&from->lock);
	copy.id = 0;
	if (!db_transaction(
		    to, segment_insert(to, &copy, (PackedChunk *)chunks->data, chunks->len, err),
		    err))
		return false;
	if (store_is_writing(store, from, segment))
		g_hash_table_remove(store->writers, ID(segment->stream));
	return segment_delete(from, segment->id, err);
}

bool memory_db_flush(Store *store, bool (*make_room)(Store *store, GError **err), GError **err)
{
	if (!store->dbs[MEMORY_DB])
		return true;
	g_autoptr(GArray) segments = segments_find(store->dbs[MEMORY_DB], "true ORDER BY id", NULL,
						   0, err);
	if (!segments)
		return false;
	array_each(const Segment, segment, segments)
		if ((make_room && !make_room(store, err)) || !move_segment(store, segment, err))
			return false;
	g_clear_pointer(&store->dbs[MEMORY_DB], db_unref);
	return true;
}

// Returns the path, or NULL.
static char *copy_elsewhere(Db *db)
{
	g_autofree char *path = g_build_filename(g_getenv("TMPDIR") ?: "/var/tmp",
						 "dwell-saved-XXXXXX.dwell", NULL);
	auto_fd fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

	if (fd >= 0 && !db_copy(db, path, NULL))
		return unlink(path), NULL;
	return fd < 0 ? NULL : g_steal_pointer(&path);
}

// Adds to the report what became of the database's contents, if it has any.
static void save_elsewhere(Db *db, GString *report)
{
	g_autoptr(GArray) segments = segments_find(db, "true", NULL, 0, NULL);
	uint64_t rows = 0;

	if (!segments || !segments->len)
		return;
	array_each(const Segment, segment, segments)
		rows += segment->rows;
	Span span = segments_span(segments);
	g_autofree char *path = copy_elsewhere(db);
	g_string_append_printf(report, "%s from %s on (%s rows) %s%s. ",
			       text_duration(span_length(span)).s, text_instant(span.start_ns).s,
			       text_count(rows).s, path ? "could only be saved in " : "is lost",
			       path ?: "");
}

bool store_save_elsewhere(Store *store, const GError *cause, GError **err)
{
	g_autoptr(GString) report = g_string_new(NULL);

	if (store->dbs[FILE_DB] && db_watch(store->dbs[FILE_DB]) == FILE_DISPLACED)
		save_elsewhere(store->dbs[FILE_DB], report);
	if (store->dbs[MEMORY_DB])
		save_elsewhere(store->dbs[MEMORY_DB], report);
	return !report->len ||
	       fail(err, ERROR_FAILED, "%sThe reason: %s", report->str, cause->message);
}
