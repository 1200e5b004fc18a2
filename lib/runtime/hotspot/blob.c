#include "runtime/hotspot/blob.h"

#include "base/clock.h"
#include "runtime/code_objects.h"
#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/hotspot.h"
#include "runtime/hotspot/method.h"

// About 3 MB. Then all are forgotten.
#define MAX_BLOBS 16384
#define MAX_HEADER_BYTES 512
#define MAX_FRAME_WORDS (1 << 17)

// From Java 23 on, the points and scopes lie apart from the code, and from 25 on the methods too.
static void take_compiled(const Jvm *jvm, Bytes header, Blob *blob)
{
	const JvmLayout *at = &jvm->at;
	uint64_t start = blob->whole.start;
	uint64_t data = at->compiled_immutable ? bytes_u64(header, at->compiled_immutable) : start;

	blob->method = bytes_u64(header, at->compiled_method);
	blob->id = bytes_u32(header, at->compiled_id);
	blob->stubs = start + bytes_u32(header, at->compiled_stubs);
	blob->original_pc = bytes_u32(header, at->compiled_original_pc);
	blob->points.start = data + bytes_u32(header, at->compiled_points);
	if (!at->compiled_immutable) {
		blob->points.end = start + bytes_u32(header, at->compiled_points_end);
		blob->scopes = bytes_u64(header, at->compiled_scopes);
		blob->methods = start + bytes_u32(header, at->compiled_methods);
		return;
	}
	blob->points.end = blob->scopes = data + bytes_u32(header, at->compiled_scopes);
	blob->methods = at->blob_mutable ? bytes_u64(header, at->blob_mutable) +
						   bytes_u32(header, at->blob_relocation_bytes) :
					   start + bytes_u32(header, at->blob_data) +
						   bytes_number(header, at->compiled_methods, 2);
}

static bool is_compiled(const Blob *known, uint64_t name)
{
	char text[32];

	if (known && known->name == name)
		return known->stubs;
	return g_str_has_suffix(remote_string(text, sizeof(text), name), "nmethod");
}

static bool read_blob(const Jvm *jvm, uint64_t start, const Blob *known, Blob *blob)
{
	const JvmLayout *at = &jvm->at;
	uint8_t copy[MAX_HEADER_BYTES] = {};
	Bytes block = { copy, MIN(at->block_bytes + at->compiled_bytes, sizeof(copy)) };
	Bytes header = bytes_from(block, at->block_bytes);

	// A small one may end the heap, and then leaves the rest as zeroes.
	remote_read(copy, block.size, start - at->block_bytes);
	if (!bytes_number(block, at->block_is_used, 1))
		return false;
	bool has_offsets = at->compiled_immutable;
	int32_t complete = has_offsets ? (int16_t)bytes_number(header, at->blob_frame_complete, 2) :
					 (int32_t)bytes_u32(header, at->blob_frame_complete);
	uint32_t words = bytes_u32(header, at->blob_frame_words);
	*blob = (Blob){ { start, start + bytes_u32(header, at->blob_bytes) },
			has_offsets ? start + bytes_u32(header, at->blob_code) :
				      bytes_u64(header, at->blob_code),
			.frame_bytes = words < MAX_FRAME_WORDS ? 8 * words : 0,
			.name = bytes_u64(header, at->blob_name) };
	blob->frame_complete = complete < 0 ? 0 : blob->code + complete;
	if (is_compiled(known, blob->name))
		take_compiled(jvm, header, blob);
	// Code can outlast its classes, whose memory then goes to others. It loses its method
	// first.
	blob->fingerprint = hash_mix(blob->name + blob->whole.end + blob->method) + blob->id;
	return true;
}

static Blob *known_blob(const Jvm *jvm, uint64_t pc)
{
	GTreeNode *after = g_tree_upper_bound(jvm->blobs, ID(pc));
	GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(jvm->blobs);
	Blob *blob = node ? g_tree_node_value(node) : NULL;

	return blob && pc < blob->whole.end ? blob : NULL;
}

// Before Java 20, code is freed between collections too. So one that has replaced another is sure
// only from now on.
static const Blob *add_blob(Jvm *jvm, uint64_t pc, bool replaces, int64_t now_ns)
{
	uint64_t start = code_cache_find(jvm, pc);
	Blob blob, *kept;

	if (!start || !read_blob(jvm, start, NULL, &blob) || !range_has(blob.whole, pc)) {
		if (g_hash_table_size(jvm->cache.gaps) < MAX_BLOBS)
			g_hash_table_add(jvm->cache.gaps, ID(pc));
		return NULL;
	}
	if (g_tree_nnodes(jvm->blobs) >= MAX_BLOBS)
		tree_clear(jvm->blobs);
	jvm_read_era(jvm, &jvm->compiled);
	blob.since_ns = replaces ? now_ns : jvm->compiled.since_ns;
	blob.checked_ns = now_ns;
	g_tree_insert(jvm->blobs, ID(start), kept = g_memdup2(&blob, sizeof(blob)));
	return kept;
}

const Blob *blob_at(Jvm *jvm, uint64_t pc, int64_t time_ns)
{
	Blob *known = known_blob(jvm, pc), now;

	if (known && known->checked_ns >= jvm->cache.since_ns)
		known->checked_ns = MAX(known->checked_ns, jvm->updated_ns);
	if (known && known->checked_ns >= time_ns)
		return known;
	if (!known && jvm->updated_ns >= time_ns && g_hash_table_contains(jvm->cache.gaps, ID(pc)))
		return NULL;
	int64_t now_ns = monotonic_ns();
	if (known && read_blob(jvm, known->whole.start, known, &now) &&
	    now.fingerprint == known->fingerprint) {
		known->checked_ns = now_ns;
		return known;
	}
	bool replaces = known && g_tree_remove(jvm->blobs, ID(known->whole.start));
	return add_blob(jvm, pc, replaces, now_ns);
}

typedef struct {
	int32_t offset;
	uint32_t scope, objects, flags;
} Point;

// The first and the last only mark the ends, and have no scope.
static Point search_points(const Blob *blob, uint64_t pc)
{
	uint64_t low = 0, high = (blob->points.end - blob->points.start) / sizeof(Point);
	Point point, before = {}, after = {};

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (!remote_read(&point, sizeof(point),
				 blob->points.start + middle * sizeof(point)))
			return (Point){};
		if (point.offset < (int64_t)(pc - blob->code)) {
			before = point;
			low = middle + 1;
		} else {
			after = point;
			high = middle;
		}
	}
	return after.scope ? after : before;
}

// A read of a page costs little more than one of a point.
static Point find_point(const Blob *blob, uint64_t pc)
{
	remote_use_fresh_pages();
	Point point = search_points(blob, pc);
	remote_use_pages(false);
	return point;
}

uint64_t blob_next_point(const Blob *blob, uint64_t pc)
{
	Point point = find_point(blob, pc);

	return point.scope ? blob->code + point.offset : 0;
}

// A scope has where its caller's is, the number of its method, and its bytecode's index. Each
// counts from 1.
static bool pack_scopes(Jvm *jvm, const Blob *blob, uint32_t scope, GByteArray *packed)
{
	uint64_t methods[MAX_INLINED_CALLS + 1];
	int32_t indexes[MAX_INLINED_CALLS + 1];
	size_t depth = 0;

	for (; scope && depth <= MAX_INLINED_CALLS; depth++) {
		uint8_t copy[15] = {};
		Bytes rest = { copy, sizeof(copy) };
		remote_read(copy, sizeof(copy), blob->scopes + scope);
		scope = jvm_take_number(jvm, &rest);
		methods[depth] =
			remote_word(blob->methods + 8 * (jvm_take_number(jvm, &rest) - 1ULL));
		indexes[depth] = (int32_t)(jvm_take_number(jvm, &rest) - 1);
	}
	bool is_whole = !scope;
	while (is_whole && depth--)
		is_whole = java_method_pack(jvm,
					    java_method_at(jvm, methods[depth], blob->checked_ns),
					    indexes[depth], packed);
	return is_whole;
}

bool blob_pack(Jvm *jvm, const Blob *blob, uint64_t pc, GByteArray *packed)
{
	char name[128];

	if (blob->stubs && !blob->method)
		return false;
	if (!blob->stubs) {
		remote_string(name, sizeof(name), blob->name);
		code_object_pack(&(CodeObject){ name, HOTSPOT_OWN_FILE }, packed);
		return *name;
	}
	uint32_t scope = pc ? find_point(blob, pc).scope : 0;
	return scope ? pack_scopes(jvm, blob, scope, packed) :
		       java_method_pack(jvm, java_method_at(jvm, blob->method, blob->checked_ns),
					-1, packed);
}
