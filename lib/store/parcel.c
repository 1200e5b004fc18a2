#include "store/parcel.h"

#include "store/history/internal.h"

#include "chunk.pb-c.h"

#define MAX_PARCEL_ROWS 3000000

struct ParcelReader {
	Store *store;
	GArray *segments;
	Dict *shared;
	int64_t segment, last_read; // what shared holds
};

ParcelReader *parcel_reader_new(Store *store)
{
	return g_memdup2(&(ParcelReader){ store }, sizeof(ParcelReader));
}

void parcel_reader_free(ParcelReader *reader)
{
	g_clear_pointer(&reader->segments, g_array_unref);
	g_clear_pointer(&reader->shared, dict_unref);
	g_free(reader);
}

// Nothing is ever deleted from a recording, so its chunks' ids are their numbers.
bool parcel_reader_count(ParcelReader *reader, int64_t *count, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reader->store->lock);
	Db *db = reader->store->dbs[FILE_DB];

	g_clear_pointer(&reader->segments, g_array_unref);
	if (!(reader->segments = segments_find(db, "true ORDER BY id", NULL, 0, err)))
		return false;
	const Segment *all = (const Segment *)reader->segments->data;
	for (guint i = 0; i < reader->segments->len; i++)
		if (all[i].id != i + 1 || all[i].resolution_ns || all[i].stream != all[0].stream)
			return fail(err, ERROR_USAGE,
				    "%s is a daemon's history; only a recording can be sent",
				    db->path);
	g_autoptr(GMutexLocker) db_locker = g_mutex_locker_new(&db->lock);
	return db_run(db, "SELECT max(id) FROM chunks", NULL, 0, count, err);
}

static Profile *read_chunk(ParcelReader *reader, const Segment *segment, const PackedChunk *packed,
			   GError **err)
{
	Db *db = reader->store->dbs[FILE_DB];

	if (reader->segment != segment->id || reader->last_read > packed->id) {
		g_clear_pointer(&reader->shared, dict_unref);
		*reader = (ParcelReader){ reader->store, reader->segments, dict_new(), segment->id,
					  0 };
	}
	if (reader->last_read < packed->id &&
	    !segment_read_dictionary(db, segment, reader->last_read, packed->id, reader->shared,
				     err)) {
		reader->segment = 0;
		return NULL;
	}
	reader->last_read = packed->id;
	return segment_read_chunk(db, segment, packed, reader->shared, CHUNK_WHOLE, err);
}

static ProtobufCBinaryData binary_of(GBytes *bytes)
{
	return (ProtobufCBinaryData){ g_bytes_get_size(bytes),
				      (void *)g_bytes_get_data(bytes, NULL) };
}

static GBytes *pack_parcel(const Dwell__Parcel *parcel)
{
	size_t size = dwell__parcel__get_packed_size(parcel);
	void *bytes = g_malloc(size);

	dwell__parcel__pack(parcel, bytes);
	return g_bytes_new_take(bytes, size);
}

static GBytes *wrap(ParcelReader *reader, const Segment *segment, const PackedChunk *stored,
		    Dwell__Parcel *parcel, GError **err)
{
	g_autoptr(Profile) chunk = read_chunk(reader, segment, stored, err);
	g_auto(Packer) packer = {};
	if (!chunk)
		return NULL;

	Profile borrowing = *chunk;
	borrowing.dict = reader->shared;
	packer_init(&packer, (Segment){});
	g_auto(PackedChunk) packed = packer_pack(&packer, &borrowing);
	parcel->clock_ns = segment->clock_ns;
	parcel->start_ns = chunk->window.start_ns;
	parcel->end_ns = chunk->window.end_ns;
	parcel->dictionary = binary_of(packed.dictionary);
	parcel->data = binary_of(packed.data);
	return pack_parcel(parcel);
}

GBytes *parcel_reader_get(ParcelReader *reader, int64_t number, GError **err)
{
	Dwell__Parcel parcel = DWELL__PARCEL__INIT;
	Db *db = reader->store->dbs[FILE_DB];
	bool has_segments = reader->segments && reader->segments->len;

	parcel.format = STORE_FORMAT;
	parcel.number = number;
	parcel.stream = has_segments ? ((Segment *)reader->segments->data)->stream :
				       reader->store->stream;
	if (!number)
		return pack_parcel(&parcel);
	for (guint i = 0; has_segments && i < reader->segments->len; i++) {
		const Segment *segment = &g_array_index(reader->segments, Segment, i);
		g_autoptr(GArray) chunks = segment_list(db, segment, ALWAYS, err);
		if (!chunks)
			return NULL;
		array_each(const PackedChunk, chunk, chunks)
			if (chunk->id == number)
				return wrap(reader, segment, chunk, &parcel, err);
	}
	return fail_null(err, ERROR_DAMAGED, "%s is damaged: a chunk is missing", db->path);
}

static void free_parcel(Dwell__Parcel *parcel)
{
	dwell__parcel__free_unpacked(parcel, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dwell__Parcel, free_parcel)

// A uid means another person here, so only those who see everything get to see these threads.
static void disown(Dict *dict)
{
	for (uint32_t i = 1; i < dict->threads.count; i++)
		((Thread *)dict_thread(dict, i))->owner = 0;
}

static Profile *unwrap(const Dwell__Parcel *parcel, GError **err)
{
	g_autoptr(GBytes) dictionary = g_bytes_new_static(parcel->dictionary.data,
							  parcel->dictionary.len);
	g_autoptr(GBytes) data = g_bytes_new_static(parcel->data.data, parcel->data.len);
	g_autoptr(Dict) dict = dict_new();
	g_autoptr(GError) cause = NULL;
	Profile *chunk = chunk_decode_dictionary(dictionary, dict, &cause) ?
				 chunk_decode(data, dict, CHUNK_WHOLE, &cause) :
				 NULL;
	if (!chunk)
		return fail_null(err, ERROR_USAGE, "the chunk is damaged: %s; send it again",
				 cause->message);

	if (profile_rows(chunk) > MAX_PARCEL_ROWS) {
		profile_free(chunk);
		return fail_null(err, ERROR_TOO_LARGE,
				 "a chunk can have at most %d rows; lower --frequency",
				 MAX_PARCEL_ROWS);
	}
	disown(dict);
	dict_unref(chunk->dict);
	chunk->dict = g_steal_pointer(&dict);
	chunk->window = (Span){ parcel->start_ns, parcel->end_ns };
	return chunk;
}

static bool check_parcel(const Store *store, const Dwell__Parcel *parcel, GError **err)
{
	if (!parcel || !parcel->format || !parcel->stream || parcel->stream == store->stream ||
	    !times_are_sane((Span){ parcel->start_ns, parcel->end_ns }, parcel->clock_ns))
		return fail(
			err, ERROR_USAGE,
			"this is not a chunk of a recording; send one with `dwell record --to`");
	return parcel->format <= STORE_FORMAT ||
	       fail(err, ERROR_USAGE,
		    "the chunk has format %u, and the receiving dwell reads up to %d; upgrade it",
		    parcel->format, STORE_FORMAT);
}

// Only what is in the file counts: the sender keeps the rest.
static bool receive(Store *store, const Profile *chunk, Segment template, int64_t *stored,
		    GError **err)
{
	if (store->history && !history_prepare(store, err))
		return false;
	Db *db = store->dbs[FILE_DB];
	g_autoptr(GArray) latest = segments_find(db, "stream = ? ORDER BY sent DESC LIMIT 1",
						 VALUES(template.stream), err);
	if (!latest)
		return false;
	*stored = latest->len ? ((Segment *)latest->data)->sent : 0;
	if (!chunk || template.sent != *stored + 1)
		return true;
	if (!store_write(store, db, chunk, template, err))
		return false;
	*stored = template.sent;
	return true;
}

bool store_receive(Store *store, GBytes *bytes, int64_t now_ns, int64_t *stored, GError **err)
{
	g_autoptr(Dwell__Parcel) parcel = dwell__parcel__unpack(NULL, g_bytes_get_size(bytes),
								g_bytes_get_data(bytes, NULL));
	if (!check_parcel(store, parcel, err))
		return false;

	g_autoptr(Profile) chunk = parcel->number ? unwrap(parcel, err) : NULL;
	Segment template = { .clock_ns = parcel->clock_ns,
			     .stream = parcel->stream,
			     .sent = parcel->number,
			     .written_ns = now_ns };
	if (!chunk && parcel->number)
		return false;

	store_repair(store, NULL);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	GError *error = NULL;
	age_start(store, now_ns);
	bool good = receive(store, chunk, template, stored, &error);
	if (store->history && (chunk || error))
		history_set_trouble(store, error);
	if (error)
		g_propagate_error(err, error);
	return good;
}
