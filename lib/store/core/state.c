#include "store/core/state.h"

// A writer and each query hold a segment's dictionary in memory.
#define SEGMENT_DICT_BYTES (12u << 20)
#define MEMORY_SEGMENT_BYTES (2 << 20)

static void writer_free(void *writer)
{
	packer_clear(&((Writer *)writer)->packer);
	g_free(writer);
}

Store *store_new(Db *file)
{
	Store *store = g_new0(Store, 1);

	g_mutex_init(&store->repairing);
	g_mutex_init(&store->lock);
	store->dbs[FILE_DB] = file;
	store->max_segment_bytes = UINT64_MAX;
	store->writers = idmap_new(writer_free);
	store->stream = store_new_stream();
	store->clocks = clocks_read();
	return store;
}

void store_adopt_file(Store *store, Db *file)
{
	g_clear_pointer(&store->dbs[FILE_DB], db_unref);
	g_hash_table_remove_all(store->writers);
	store->dbs[FILE_DB] = file;
	g_clear_pointer(&store->damage, g_free);
	store->are_dates_settled = false;
}

Db *store_file(Store *store)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	return store->dbs[FILE_DB] ? db_ref(store->dbs[FILE_DB]) : NULL;
}

// Segments end with the hour, so that their rollups are of whole hours.
static bool can_continue(const Store *store, const Writer *writer, const Db *db,
			 const Profile *chunk, int64_t clock_ns)
{
	const Segment *segment = &writer->packer.segment;
	uint64_t max_bytes = db == store->dbs[MEMORY_DB] ? MEMORY_SEGMENT_BYTES :
							   store->max_segment_bytes;

	return writer->db == db && segment->clock_ns == clock_ns &&
	       segment->window.end_ns == chunk->window.start_ns &&
	       (segment->window.start_ns + clock_ns) / HOUR ==
		       (chunk->window.start_ns + clock_ns) / HOUR &&
	       (uint64_t)segment->bytes < max_bytes &&
	       dict_bytes(writer->packer.shared) < SEGMENT_DICT_BYTES;
}

// After a failure the dictionary is ahead of the file, so the next chunk begins a new segment.
bool store_write(Store *store, Db *db, const Profile *chunk, Segment template, GError **err)
{
	Writer *writer = g_hash_table_lookup(store->writers, ID(template.stream));

	if (!writer || !can_continue(store, writer, db, chunk, template.clock_ns)) {
		writer = g_new0(Writer, 1);
		writer->db = db;
		packer_init(&writer->packer, template);
		g_hash_table_insert(store->writers, ID(template.stream), writer);
	}
	Segment *segment = &writer->packer.segment;
	writer->last_ns = template.written_ns;
	segment->sent = template.sent;
	segment->written_ns = template.written_ns + store->age.offset_ns;
	g_auto(PackedChunk) packed = packer_pack(&writer->packer, chunk);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	if (db_transaction(db, segment_insert(db, segment, &packed, 1, err), err))
		return true;
	g_hash_table_remove(store->writers, ID(template.stream));
	return false;
}

bool store_is_writing(const Store *store, const Db *db, const Segment *segment)
{
	const Writer *writer = g_hash_table_lookup(store->writers, ID(segment->stream));
	return writer && writer->db == db && writer->packer.segment.id == segment->id;
}

GArray *store_find_segments(Store *store, const char *condition, const int64_t *values, int count,
			    GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	g_autoptr(GArray) all = array_new(Segment);

	for (int i = 0; i < DBS; i++) {
		if (!store->dbs[i])
			continue;
		g_autoptr(GArray) some = segments_find(store->dbs[i], condition, values, count,
						       err);
		if (!some)
			return NULL;
		g_array_append_vals(all, some->data, some->len);
	}
	return g_steal_pointer(&all);
}

bool store_span_of(Store *store, const char *condition, Span *span, GError **err)
{
	g_autoptr(GArray) segments = store_find_segments(store, condition, NULL, 0, err);

	*span = segments ? segments_span(segments) : (Span){};
	return segments;
}
