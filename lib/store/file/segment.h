// Segments in a database: writing their chunks, and reading them back.
#pragma once
#include "store/chunk/chunk.h"
#include "store/file/db.h"

// A row of the table; docs/internals/file-format.md explains the columns.
typedef struct {
	int64_t id, clock_ns, resolution_ns, origin, stream, sent, written_ns, rolled;
	Span window, reach; // in chunk time
	int64_t rows, bytes;
} Segment;

#define ALWAYS ((Span){ INT64_MIN, INT64_MAX })

// What a segment and its rollups have in common.
static inline int64_t segment_origin(const Segment *segment)
{
	return segment->resolution_ns ? segment->origin : segment->id;
}

// From the first to the last of them, in Unix time; zeroes if there are none.
Span segments_span(const GArray *segments);

// Between two forms of one segment.
static inline void segment_copy_dates(Segment *to, const Segment *from)
{
	to->clock_ns = from->clock_ns;
	to->stream = from->stream;
	to->sent = from->sent;
	to->written_ns = from->written_ns;
}

// A chunk as it is stored.
typedef struct {
	int64_t id;
	Span window, reach;
	GBytes *dictionary, *data; // NULL in a list
} PackedChunk;

void packed_clear(void *packed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PackedChunk, packed_clear)

// A segment is rolled up in instalments, while it still grows. One that ends at rolled_ns takes all
// that lies before then in the chunks that begin before then. Returns where a chunk's rest begins.
static inline int64_t packed_rest_ns(const PackedChunk *chunk, int64_t rolled_ns)
{
	return chunk->window.start_ns < rolled_ns ? rolled_ns : INT64_MIN;
}

// Whether times of this kind can be added up without overflow.
bool times_are_sane(Span window, int64_t clock_ns);

bool segment_is_sane(const Segment *segment);
// As it was when this chunk was its last, but for its bytes and its reach.
Segment segment_from_info(const SegmentInfo *info, int64_t id, const PackedChunk *chunk);

// Encodes the chunks of one segment against their shared dictionary.
typedef struct {
	Segment segment; // its sums include every chunk that has been packed
	Dict *shared;
	DictMark written;
	Dict *source; // the last chunk's, which the next is likely to have too
	DictMap *map; // from there to shared
} Packer;

// Only the fields of segment that are not sums need be set.
void packer_init(Packer *packer, Segment segment);
void packer_clear(Packer *packer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Packer, packer_clear)
PackedChunk packer_pack(Packer *packer, const Profile *chunk);

// These need the lock and a transaction. The first gives the segment an id if it has none.
bool segment_insert(Db *db, Segment *segment, const PackedChunk *chunks, size_t count,
		    GError **err);
bool segment_insert_chunk(Db *db, int64_t segment, const PackedChunk *chunk, GError **err);
bool segment_delete(Db *db, int64_t id, GError **err);

// These take the lock only to copy, so that decoding delays neither capture nor other queries.

// condition is SQL for the table's columns, with a ? for each value.
GArray *segments_find(Db *db, const char *condition, const int64_t *values, int count,
		      GError **err);
// The PackedChunk whose contents reach into the window, in order and without their blobs.
GArray *segment_list(Db *db, const Segment *segment, Span window, GError **err);
bool segment_fetch(Db *db, const Segment *segment, PackedChunk *chunk, GError **err);
// Adds the entries of the chunks after one id, up to another. Damage is an ERROR_DAMAGED.
bool segment_read_dictionary(Db *db, const Segment *segment, int64_t after, int64_t last,
			     Dict *shared, GError **err);
// All of it up to a chunk, into an empty one, with stand-ins for what is damaged (see
// lost_entries.h).
bool segment_read_all_names(Db *db, const Segment *segment, int64_t last, Dict *shared,
			    GError **err);
// With its window, and references to shared.
Profile *segment_read_chunk(Db *db, const Segment *segment, const PackedChunk *chunk,
			    const Dict *shared, ChunkPart part, GError **err);
