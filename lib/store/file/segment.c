#include "store/file/segment.h"

#include <inttypes.h>

#define MAX_CLOCK_NS (1LL << 62)
#define SEGMENT_COLUMNS (sizeof(Segment) / sizeof(int64_t))
#define COLUMN_NAMES                                                                               \
	"id, clock_ns, resolution_ns, origin, stream, sent, written_ns, rolled, start_ns, end_ns," \
	" first_ns, last_ns, rows, bytes"

typedef union {
	Segment segment;
	int64_t columns[SEGMENT_COLUMNS];
} Row;

void packed_clear(void *item)
{
	PackedChunk *packed = item;

	g_clear_pointer(&packed->dictionary, g_bytes_unref);
	g_clear_pointer(&packed->data, g_bytes_unref);
}

bool times_are_sane(Span window, int64_t clock_ns)
{
	return clock_ns > -MAX_CLOCK_NS / 2 && clock_ns < MAX_CLOCK_NS && window.start_ns >= 0 &&
	       window.end_ns >= window.start_ns && window.end_ns < MAX_CLOCK_NS / 2;
}

bool segment_is_sane(const Segment *segment)
{
	return times_are_sane(segment->window, segment->clock_ns) &&
	       times_are_sane(segment->reach, segment->written_ns);
}

Span segments_span(const GArray *segments)
{
	Span span = {};

	array_each(const Segment, segment, segments) {
		Span window = span_shift(segment->window, segment->clock_ns);
		span = span.end_ns ? span_join(span, window) : window;
	}
	return span;
}

static SegmentInfo info_of(const Segment *segment)
{
	return (SegmentInfo){ segment->clock_ns,	segment->resolution_ns, segment->origin,
			      segment->stream,		segment->sent,		segment->written_ns,
			      segment->window.start_ns, segment->rows };
}

Segment segment_from_info(const SegmentInfo *info, int64_t id, const PackedChunk *chunk)
{
	Span window = { info->start_ns, chunk->window.end_ns };

	return (Segment){ id,		info->clock_ns, info->resolution_ns, info->origin,
			  info->stream, info->sent,	info->written_ns,    false,
			  window,	window,		info->rows };
}

// A wait is stored when it ends, so a chunk's contents can reach outside its window.
static Span reach(const Profile *chunk)
{
	Span span = chunk->window;

	array_each(const Sample, sample, chunk->samples)
		span = span_join(span, (Span){ sample->time_ns,
					       MAX(sample_end(sample), sample->time_ns + 1) });
	array_each(const Account, account, chunk->accounts)
		span = span_join(span, account->span);
	array_each(const Exit, exit, chunk->exits)
		span = span_join(span, (Span){ exit->time_ns, exit->time_ns + 1 });
	// Whatever another host sent, the row must read as whole.
	return span_clip(span, (Span){ 0, MAX_CLOCK_NS / 2 - 1 });
}

void packer_init(Packer *packer, Segment segment)
{
	*packer = (Packer){ segment, dict_new() };
	packer->written = dict_mark(packer->shared);
}

static void leave_source(Packer *packer)
{
	g_clear_pointer(&packer->map, dictmap_free);
	g_clear_pointer(&packer->source, dict_unref);
}

void packer_clear(Packer *packer)
{
	leave_source(packer);
	g_clear_pointer(&packer->shared, dict_unref);
}

static DictMap *map_from(Packer *packer, Dict *source)
{
	if (source != packer->source) {
		leave_source(packer);
		packer->source = dict_ref(source);
		packer->map = dictmap_new(source, packer->shared, 0);
	}
	dictmap_follow(packer->map);
	return packer->map;
}

PackedChunk packer_pack(Packer *packer, const Profile *chunk)
{
	Segment *segment = &packer->segment;
	PackedChunk packed = { 0, chunk->window, reach(chunk), NULL,
			       chunk_encode(chunk, map_from(packer, chunk->dict)) };

	segment->window = segment->bytes ? span_join(segment->window, packed.window) :
					   packed.window;
	segment->reach = segment->bytes ? span_join(segment->reach, packed.reach) : packed.reach;
	segment->rows += (int64_t)profile_rows(chunk);
	SegmentInfo info = info_of(segment);
	packed.dictionary = chunk_encode_dictionary(packer->shared, packer->written, &info);
	packer->written = dict_mark(packer->shared);
	segment->bytes +=
		(int64_t)(g_bytes_get_size(packed.dictionary) + g_bytes_get_size(packed.data));
	return packed;
}

bool segment_insert_chunk(Db *db, int64_t segment, const PackedChunk *chunk, GError **err)
{
	g_autoptr(sqlite3_stmt) insert =
		db_prepare(db, "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
			   VALUES(segment, chunk->window.start_ns, chunk->window.end_ns,
				  chunk->reach.start_ns, chunk->reach.end_ns),
			   err);
	if (!insert)
		return false;
	sqlite3_bind_blob64(insert, 6, g_bytes_get_data(chunk->dictionary, NULL),
			    g_bytes_get_size(chunk->dictionary), SQLITE_STATIC);
	sqlite3_bind_blob64(insert, 7, g_bytes_get_data(chunk->data, NULL),
			    g_bytes_get_size(chunk->data), SQLITE_STATIC);
	return sqlite3_step(insert) == SQLITE_DONE || db_failed(db, err);
}

bool segment_insert(Db *db, Segment *segment, const PackedChunk *chunks, size_t count, GError **err)
{
	if (!db_run(db,
		    "REPLACE INTO segments (" COLUMN_NAMES
		    ") VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		    (Row){ *segment }.columns, SEGMENT_COLUMNS, NULL, err))
		return false;
	segment->id = sqlite3_last_insert_rowid(db->sql);
	for (size_t i = 0; i < count; i++)
		if (!segment_insert_chunk(db, segment->id, &chunks[i], err))
			return false;
	return true;
}

bool segment_delete(Db *db, int64_t id, GError **err)
{
	return db_run(db, "DELETE FROM chunks WHERE segment = ?", VALUES(id), NULL, err) &&
	       db_run(db, "DELETE FROM segments WHERE id = ?", VALUES(id), NULL, err);
}

static bool damaged(const Db *db, const char *what, int64_t id, const char *why, GError **err)
{
	return fail(err, ERROR_DAMAGED,
		    "%s is damaged at %s %" PRId64
		    ": %s; restore it from a copy, or choose another time with since and until",
		    db->path, what, id, why);
}

static bool impossible(Db *db, const char *what, int64_t id, GError **err)
{
	db_set_damaged(db);
	return damaged(db, what, id, "its times are impossible", err);
}

GArray *segments_find(Db *db, const char *condition, const int64_t *values, int count, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	g_autofree char *sql = g_strconcat("SELECT " COLUMN_NAMES " FROM segments WHERE ",
					   condition, NULL);
	g_autoptr(sqlite3_stmt) select = db_prepare(db, sql, values, count, err);
	g_autoptr(GArray) segments = array_new(Segment);
	int step;

	if (!select)
		return NULL;
	while ((step = sqlite3_step(select)) == SQLITE_ROW) {
		Row row;
		for (size_t i = 0; i < SEGMENT_COLUMNS; i++)
			row.columns[i] = sqlite3_column_int64(select, (int)i);
		if (!segment_is_sane(&row.segment))
			return impossible(db, "segment", row.segment.id, err), NULL;
		g_array_append_val(segments, row.segment);
	}
	return step == SQLITE_DONE ? g_steal_pointer(&segments) : (db_failed(db, err), NULL);
}

static Span span_at(sqlite3_stmt *select, int column)
{
	return (Span){ sqlite3_column_int64(select, column),
		       sqlite3_column_int64(select, column + 1) };
}

GArray *segment_list(Db *db, const Segment *segment, Span window, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	g_autoptr(GArray) chunks = array_new(PackedChunk);
	g_autoptr(sqlite3_stmt) select =
		db_prepare(db,
			   "SELECT id, start_ns, end_ns, first_ns, last_ns FROM chunks"
			   " WHERE segment = ? AND last_ns > ? AND first_ns < ? ORDER BY id",
			   VALUES(segment->id, window.start_ns, window.end_ns), err);
	int step;

	if (!select)
		return NULL;
	g_array_set_clear_func(chunks, packed_clear);
	while ((step = sqlite3_step(select)) == SQLITE_ROW) {
		PackedChunk chunk = { sqlite3_column_int64(select, 0), span_at(select, 1),
				      span_at(select, 3) };
		if (!times_are_sane(chunk.window, segment->clock_ns))
			return impossible(db, "chunk", chunk.id, err), NULL;
		g_array_append_val(chunks, chunk);
	}
	return step == SQLITE_DONE ? g_steal_pointer(&chunks) : (db_failed(db, err), NULL);
}

// Those of the chunks after one id, up to another.
static GPtrArray *read_blobs(Db *db, const char *column, int64_t segment, int64_t after,
			     int64_t last, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	g_autoptr(GPtrArray) blobs = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	g_autofree char *sql = g_strdup_printf(
		"SELECT %s FROM chunks WHERE segment = ? AND id > ? AND id <= ? ORDER BY id",
		column);
	g_autoptr(sqlite3_stmt) select = db_prepare(db, sql, VALUES(segment, after, last), err);
	int step;

	if (!select)
		return NULL;
	while ((step = sqlite3_step(select)) == SQLITE_ROW) {
		const void *data = sqlite3_column_blob(select, 0);
		g_ptr_array_add(blobs,
				g_bytes_new(data, data ? sqlite3_column_bytes(select, 0) : 0));
	}
	if (step != SQLITE_DONE)
		return db_failed(db, err), NULL;
	if (!blobs->len)
		return fail_null(err, ERROR_UNAVAILABLE,
				 "data expired or was moved while it was being read; ask again");
	return g_steal_pointer(&blobs);
}

static GBytes *read_blob(Db *db, const char *column, int64_t segment, int64_t id, GError **err)
{
	g_autoptr(GPtrArray) blobs = read_blobs(db, column, segment, MAX(id, 1) - 1, id, err);
	return blobs ? g_bytes_ref(blobs->pdata[0]) : NULL;
}

bool segment_fetch(Db *db, const Segment *segment, PackedChunk *chunk, GError **err)
{
	return (chunk->dictionary = read_blob(db, "dictionary", segment->id, chunk->id, err)) &&
	       (chunk->data = read_blob(db, "data", segment->id, chunk->id, err));
}

bool segment_read_dictionary(Db *db, const Segment *segment, int64_t after, int64_t last,
			     Dict *shared, GError **err)
{
	g_autoptr(GPtrArray) blobs = read_blobs(db, "dictionary", segment->id, after, last, err);
	g_autoptr(GError) cause = NULL;

	for (guint i = 0; blobs && i < blobs->len; i++)
		if (!chunk_decode_dictionary(blobs->pdata[i], shared, &cause))
			return damaged(db, "segment", segment->id, cause->message, err);
	return blobs;
}

bool segment_read_all_names(Db *db, const Segment *segment, int64_t last, Dict *shared,
			    GError **err)
{
	g_autoptr(GPtrArray) blobs = read_blobs(db, "dictionary", segment->id, 0, last, err);

	if (blobs)
		chunk_join_dictionaries(blobs, shared);
	return blobs;
}

Profile *segment_read_chunk(Db *db, const Segment *segment, const PackedChunk *chunk,
			    const Dict *shared, ChunkPart part, GError **err)
{
	g_autoptr(GBytes) data = read_blob(db, "data", segment->id, chunk->id, err);
	g_autoptr(GError) cause = NULL;
	Profile *profile = data ? chunk_decode(data, shared, part, &cause) : NULL;

	if (cause)
		damaged(db, "chunk", chunk->id, cause->message, err);
	if (profile)
		profile->window = chunk->window;
	return profile;
}
