#include "store/private.h"
#include "store/salvage.h"

// A writer and each query hold a segment's dictionary in memory.
#define SEGMENT_DICT_BYTES (12u << 20)
#define SEGMENTS_PER_LIMIT 8
#define SPARE_SEGMENT_BYTES (2 << 20)
#define RECORDING_SPARE_BYTES (256u << 20)
// In 2109. A clock can be set later than a file can hold.
#define LATEST_BOOT_NS (4400000000 * SECOND)

static void writer_free(void *writer)
{
	packer_clear(&((Writer *)writer)->packer);
	g_free(writer);
}

Store *store_new(void)
{
	Store *store = g_new0(Store, 1);

	g_mutex_init(&store->mending);
	g_mutex_init(&store->lock);
	store->writers = idmap_new(writer_free);
	store->stream = store_new_stream();
	store->clocks = clocks_read();
	return store;
}

Store *store_open(const char *path, StoreMode mode, GError **err)
{
	Db *db = mode == STORE_READ ? mend_open_for_reading(path, err) :
				      db_open(path, mode, &(FileFault){ 0 }, err);
	Store *store = db ? store_new() : NULL;

	if (store)
		store->dbs[FILE_DB] = db;
	return store;
}

void store_close(Store *store)
{
	for (int i = 0; i < DBS; i++)
		g_clear_pointer(&store->dbs[i], db_unref);
	g_hash_table_unref(store->writers);
	g_clear_pointer(&store->folder, folder_free);
	g_free(store->mend_failure);
	g_free(store->damage);
	g_free(store->trouble);
	g_mutex_clear(&store->lock);
	g_mutex_clear(&store->mending);
	g_free(store);
}

Db *store_file(Store *store)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	return store->dbs[FILE_DB] ? db_ref(store->dbs[FILE_DB]) : NULL;
}

bool store_is_recording(const char *path)
{
	return salvage_recognizes(path);
}

Clocks clocks_read(void)
{
	for (;;) {
		int64_t before = monotonic_ns(), boot = clock_ns(CLOCK_BOOTTIME);
		int64_t real = clock_ns(CLOCK_REALTIME);
		if (monotonic_ns() - before < MILLISECOND) // Not preempted in between.
			return (Clocks){ boot - before, MIN(real - boot, LATEST_BOOT_NS) };
	}
}

// Segments end with the hour, so that their rollups are of whole hours.
static bool can_continue(const Store *store, const Writer *writer, const Db *db,
			 const Profile *chunk, int64_t clock_ns)
{
	const Segment *segment = &writer->packer.segment;
	uint64_t max_bytes = db == store->dbs[SPARE_DB] ? SPARE_SEGMENT_BYTES :
			     store->folder ? store->retention.max_bytes / SEGMENTS_PER_LIMIT :
					     UINT64_MAX;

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
	g_auto(Packed) packed = packer_pack(&writer->packer, chunk);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	if (db_begin(db, err) && db_end(db, segment_insert(db, segment, &packed, 1, err), err))
		return true;
	g_hash_table_remove(store->writers, ID(template.stream));
	return false;
}

bool store_is_writing(const Store *store, const Db *db, const Segment *segment)
{
	const Writer *writer = g_hash_table_lookup(store->writers, ID(segment->stream));
	return writer && writer->db == db && writer->packer.segment.id == segment->id;
}

// SQLite goes on writing to a file without its name only if it needs no journal beside it.
bool store_has_no_name(Store *store)
{
	Db *db = store->dbs[FILE_DB];
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);

	if (db_look(db) == FILE_DISPLACED && db_execute(db, "PRAGMA journal_mode = MEMORY", NULL)) {
		memset(db->marks, 0, sizeof(db->marks));
		g_atomic_int_set(&db->fault, FILE_SOUND);
		store->is_nameless = true;
	}
	return store->is_nameless;
}

bool store_has_lost_its_name(Store *store)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	return store_has_no_name(store);
}

bool store_copy(Store *store, const char *path, GError **err)
{
	g_autoptr(Db) db = store_file(store);
	return db_copy(db, path, err);
}

// A recording keeps its start, so when memory is full too it is the new chunk that is lost.
static bool put(Store *store, const Profile *chunk, Segment template, GError **err)
{
	g_autoptr(GError) error = NULL;

	if (store->folder)
		return history_put(store, chunk, template), true;
	store_has_no_name(store);
	if (spare_empty(store, &error) &&
	    store_write(store, store->dbs[FILE_DB], chunk, template, &error))
		return true;
	Db *spare = spare_open(store);
	if (!db_is_over(spare, RECORDING_SPARE_BYTES))
		return store_write(store, spare, chunk, template, err);
	return g_propagate_error(err, g_steal_pointer(&error)), false;
}

bool store_append(Store *store, const Profile *chunk, Clocks clocks, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);

	dates_follow(store, clocks, chunk->window.start_ns);
	age_start(store, chunk->window.start_ns);
	bool good = put(store, chunk,
			(Segment){ .clock_ns = clocks_unix_ns(store->clocks),
				   .stream = store->stream,
				   .written_ns = chunk->window.end_ns },
			err);
	dates_settle(store);
	return good;
}

int64_t store_unix_ns(Store *store, int64_t monotonic_ns)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	return monotonic_ns + clocks_unix_ns(store->clocks);
}

uint64_t store_bytes(Store *store)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	Db *db = store->dbs[FILE_DB];
	g_autoptr(GMutexLocker) db_locker = db ? g_mutex_locker_new(&db->lock) : NULL;

	return db ? db_bytes(db) : 0;
}

bool store_span_of(Store *store, const char *condition, Span *span, GError **err)
{
	*span = (Span){};
	for (int i = 0; i < DBS; i++) {
		if (!store->dbs[i])
			continue;
		g_autoptr(GArray) segments = segments_find(store->dbs[i], condition, NULL, 0, err);
		if (!segments)
			return false;
		array_each(const Segment, segment, segments) {
			Span window = span_shift(segment->window, segment->clock_ns);
			*span = span->end_ns ? span_join(*span, window) : window;
		}
	}
	return true;
}

static bool span_of_all(Store *store, Span *span, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	return store_span_of(store, "true", span, err);
}

bool store_span(Store *store, Span *span, GError **err)
{
	g_autoptr(Db) db = store_file(store);

	if (span_of_all(store, span, NULL))
		return true;
	store_mend(store, db);
	return span_of_all(store, span, err);
}
