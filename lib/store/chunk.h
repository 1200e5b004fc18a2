// A chunk as bytes: protobuf, compressed with zstd, whose checksum shows damage.
#pragma once
#include "base/error.h"
#include "profile/profile.h"

// The entries of a dictionary that earlier chunks have already carried.
typedef struct {
	uint32_t strings, modules, frames, stacks, threads;
} DictMark;

DictMark dict_mark(const Dict *dict);

// Copies what the profile refers to into the map's target, and encodes it against that.
GBytes *chunk_encode(const Profile *profile, DictMap *map);
// The entries added since the mark.
GBytes *chunk_encode_dictionary(const Dict *shared, DictMark since);

// Input may be damaged or hostile. After a failure, shared is good only for freeing.
bool chunk_decode_dictionary(GBytes *bytes, Dict *shared, GError **err);
// The result refers to shared; its own dictionary and its window are empty.
Profile *chunk_decode(GBytes *bytes, const Dict *shared, GError **err);
