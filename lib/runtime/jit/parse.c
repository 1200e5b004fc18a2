#include "runtime/jit/parse.h"

#include "base/intern.h"
#include "base/text.h"

// About 35 MB for one process. Past this, the names that were used least lately go.
#define MAX_ENTRIES 200000
#define MAX_NAME_BYTES 512
// A line, or a record up to the end of its name.
#define MAX_HEAD_BYTES 4096
#define DUMP_MAGIC 0x4a695444

typedef struct {
	uint64_t end;
	char *name;
	GList link; // in by_use; its data is ID(start)
} Entry;

typedef struct {
	GByteArray *partial; // the start of a line or record whose end has not come
	uint64_t skip;	     // the rest of a record that is of no use
	bool has_header, is_broken;
} Stream;

struct Jit {
	GTree *entries; // ID(start) to Entry; disjoint
	GQueue by_use;	// the latest first
	Stream streams[JIT_FORMATS];
};

static int by_address(const void *a, const void *b, void *unused)
{
	return COMPARE(GPOINTER_TO_SIZE(a), GPOINTER_TO_SIZE(b));
}

static void entry_free(void *entry)
{
	g_ref_string_release(((Entry *)entry)->name);
	g_free(entry);
}

Jit *jit_new(void)
{
	Jit *jit = g_new0(Jit, 1);

	jit->entries = g_tree_new_full(by_address, NULL, NULL, entry_free);
	for (int format = 0; format < JIT_FORMATS; format++)
		jit->streams[format].partial = g_byte_array_new();
	return jit;
}

void jit_free(Jit *jit)
{
	g_tree_unref(jit->entries);
	for (int format = 0; format < JIT_FORMATS; format++)
		g_byte_array_unref(jit->streams[format].partial);
	g_free(jit);
}

// The last entry that starts at or before last and reaches beyond first.
static GTreeNode *find_overlap(const Jit *jit, uint64_t first, uint64_t last)
{
	GTreeNode *after = g_tree_upper_bound(jit->entries, ID(last));
	GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(jit->entries);
	return node && ((Entry *)g_tree_node_value(node))->end > first ? node : NULL;
}

char *jit_find(Jit *jit, uint64_t address)
{
	GTreeNode *node = find_overlap(jit, address, address);
	if (!node)
		return NULL;
	Entry *entry = g_tree_node_value(node);
	g_queue_unlink(&jit->by_use, &entry->link);
	g_queue_push_head_link(&jit->by_use, &entry->link);
	return entry->name;
}

bool jit_starts_at(const Jit *jit, uint64_t address)
{
	return g_tree_lookup(jit->entries, ID(address));
}

static void remove_entry(Jit *jit, void *start)
{
	g_queue_unlink(&jit->by_use, &((Entry *)g_tree_lookup(jit->entries, start))->link);
	g_tree_remove(jit->entries, start);
}

// Code that has been partly overwritten is gone altogether.
static void add(Jit *jit, uint64_t start, uint64_t size, const char *name, size_t length)
{
	if (start + size <= start || !length)
		return;
	g_autofree char *bounded = text_bounded(name, length, MAX_NAME_BYTES);
	Entry *entry = g_new(Entry, 1);
	*entry = (Entry){ start + size, g_ref_string_new(bounded), { ID(start) } };
	for (GTreeNode *old; (old = find_overlap(jit, start, entry->end - 1));)
		remove_entry(jit, g_tree_node_key(old));
	if (jit->by_use.length >= MAX_ENTRIES)
		remove_entry(jit, jit->by_use.tail->data);
	g_tree_insert(jit->entries, ID(start), entry);
	g_queue_push_head_link(&jit->by_use, &entry->link);
}

// "7f3a1c0004c0 1a0 the name", perhaps with 0x.
static void add_line(Jit *jit, Bytes bytes)
{
	g_autofree char *line = g_strndup((const char *)bytes.data, bytes.size);
	char *size_at, *name;
	uint64_t start = g_ascii_strtoull(line, &size_at, 16),
		 size = g_ascii_strtoull(size_at, &name, 16);

	if (!g_ascii_isspace(*size_at) || !g_ascii_isspace(*name))
		return;
	g_strstrip(name);
	add(jit, start, size, name, strlen(name));
}

// Each parser returns how many bytes it has used, or 0 if it needs more. That can exceed those
// there.
static uint64_t parse_line(Jit *jit, Stream *stream, Bytes bytes)
{
	const uint8_t *newline = memchr(bytes.data, '\n', bytes.size);

	if (newline && !stream->is_broken)
		add_line(jit, (Bytes){ bytes.data, newline - bytes.data });
	if (!newline && bytes.size < MAX_HEAD_BYTES)
		return 0;
	stream->is_broken = !newline; // Skips the rest of a line that is too long.
	return newline ? (uint64_t)(newline - bytes.data) + 1 : bytes.size;
}

static void add_record(Jit *jit, Bytes record)
{
	enum {
		LOAD = 0,
		MOVE = 1,
		ADDRESS = 32,
		LOAD_SIZE = 40,
		LOAD_NAME = 56,
		MOVE_TO = 40,
		MOVE_SIZE = 48
	};
	const char *name = bytes_string(record, LOAD_NAME);

	if (bytes_u32(record, 0) == LOAD && name)
		add(jit, bytes_u64(record, ADDRESS), bytes_u64(record, LOAD_SIZE), name,
		    strlen(name));
	if (bytes_u32(record, 0) == MOVE && (name = jit_find(jit, bytes_u64(record, ADDRESS))))
		add(jit, bytes_u64(record, MOVE_TO), bytes_u64(record, MOVE_SIZE), name,
		    strlen(name));
}

static uint64_t parse_record(Jit *jit, Stream *stream, Bytes bytes)
{
	enum { PREFIX_BYTES = 16, RECORD_SIZE = 4, HEADER_SIZE = 8 };
	uint32_t size = bytes_u32(bytes, stream->has_header ? RECORD_SIZE : HEADER_SIZE);

	if (bytes.size < PREFIX_BYTES)
		return 0;
	stream->is_broken |= size < PREFIX_BYTES ||
			     (!stream->has_header && bytes_u32(bytes, 0) != DUMP_MAGIC);
	if (stream->is_broken)
		return bytes.size;
	if (bytes.size < MIN(size, MAX_HEAD_BYTES))
		return 0;
	if (stream->has_header)
		add_record(jit, (Bytes){ bytes.data, MIN(size, MAX_HEAD_BYTES) });
	stream->has_header = true;
	return size;
}

void jit_feed(Jit *jit, JitFormat format, Bytes bytes, bool from_start)
{
	Stream *stream = &jit->streams[format];

	if (from_start)
		*stream = (Stream){ .partial = g_byte_array_set_size(stream->partial, 0) };
	if (bytes.size)
		g_byte_array_append(stream->partial, bytes.data, bytes.size);

	Bytes rest = { stream->partial->data, stream->partial->len };
	do {
		uint64_t skipped = MIN(stream->skip, rest.size);
		rest = bytes_from(rest, skipped);
		stream->skip -= skipped;
	} while (rest.size && (stream->skip = (format == JIT_DUMP ? parse_record : parse_line)(
				       jit, stream, rest)));
	g_byte_array_remove_range(stream->partial, 0, stream->partial->len - rest.size);
}
