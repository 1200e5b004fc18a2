// A chunk as bytes: protobuf, compressed with zstd, whose checksum shows damage.
#pragma once
#include "base/error.h"
#include "model/profile.h"
#include "store/chunk/lost_entries.h"

// What each chunk repeats of its segment; see chunk.proto.
typedef struct {
	int64_t clock_ns, resolution_ns, origin, stream, sent, written_ns, start_ns, rows;
} SegmentInfo;

// Copies what the profile refers to into the map's target, and encodes it against that.
GBytes *chunk_encode(const Profile *profile, DictMap *map);
// The entries added since the mark.
GBytes *chunk_encode_dictionary(const Dict *shared, DictMark since, const SegmentInfo *info);

// Input may be damaged or hostile. After a failure, shared is good only for freeing.
bool chunk_decode_dictionary(GBytes *bytes, Dict *shared, GError **err);
// Reads all the parts of a segment's dictionary, GBytes in order, into an empty one. Entries that
// were in damaged or missing parts read as MARKER_DAMAGED, and nothing may be added after those.
void chunk_join_dictionaries(const GPtrArray *parts, Dict *shared);
// From a part of a dictionary. False if it has none.
bool chunk_read_segment_info(GBytes *bytes, SegmentInfo *info);
typedef enum { CHUNK_WHOLE, CHUNK_WITHOUT_RUNS } ChunkPart;
// The result refers to shared; its own dictionary and its window are empty.
Profile *chunk_decode(GBytes *bytes, const Dict *shared, ChunkPart part, GError **err);
