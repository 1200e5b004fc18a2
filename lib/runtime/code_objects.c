#include "runtime/code_objects.h"

#include "base/text.h"

// The rows follow, and then the function and the file, each ended by a NUL.
typedef struct {
	uint64_t base;
	uint32_t first_line, row_count, line, unused;
} PackedHead;

struct CodeObjects {
	GHashTable *recent, *older; // ID(key) to CodeObject
	CodeObject unknown[RUNTIME_COUNT];
};

static void pack_text(const char *text, GByteArray *packed)
{
	g_autofree char *bounded = text_bounded(text, strlen(text), MAX_CODE_TEXT_BYTES);

	g_byte_array_append(packed, (const guint8 *)bounded, strlen(bounded) + 1);
}

void code_object_pack(const CodeObject *code, GByteArray *packed)
{
	PackedHead head = { code->base, code->first_line, MIN(code->row_count, MAX_LINE_ROWS),
			    code->line };

	g_byte_array_append(packed, (const guint8 *)&head, sizeof(head));
	g_byte_array_append(packed, (const guint8 *)code->rows, head.row_count * sizeof(LineRow));
	pack_text(code->function, packed);
	pack_text(code->file, packed);
}

uint32_t code_object_line(const CodeObject *code, uint64_t place)
{
	uint32_t position = place - code->base, low = 0, high = code->row_count;

	if (!code->row_count && code->line)
		return code->line == LINE_IS_PLACE ? place : code->line;
	if (position > INT32_MAX)
		return code->first_line;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if (position < code->rows[middle].end)
			high = middle;
		else
			low = middle + 1;
	}
	return low < code->row_count ? code->rows[low].line : code->line;
}

static void code_object_free(void *item)
{
	for (CodeObject *code = item, *next; code; code = next) {
		next = code->inlined;
		g_ref_string_release(code->function);
		g_ref_string_release(code->file);
		g_free(code->rows);
		g_free(code);
	}
}

CodeObjects *code_objects_new(void)
{
	CodeObjects codes = { idmap_new(code_object_free), idmap_new(code_object_free) };

	for (RuntimeId id = 0; id < RUNTIME_COUNT; id++)
		codes.unknown[id].function = g_ref_string_new(runtimes[id]->unnamed_frame ?:
								      UNKNOWN_FUNCTION);
	return g_memdup2(&codes, sizeof(codes));
}

void code_objects_free(CodeObjects *codes)
{
	g_hash_table_unref(codes->recent);
	g_hash_table_unref(codes->older);
	for (RuntimeId id = 0; id < RUNTIME_COUNT; id++)
		g_ref_string_release(codes->unknown[id].function);
	g_free(codes);
}

// NULL unless it is whole and within the limits.
static CodeObject *take_code(Bytes *rest)
{
	Bytes packed = *rest;
	uint32_t row_count = bytes_u32(packed, offsetof(PackedHead, row_count));
	size_t row_bytes = row_count * sizeof(LineRow), texts_at = sizeof(PackedHead) + row_bytes;
	const char *function = bytes_string(packed, texts_at);
	const char *file = function ? bytes_string(packed, texts_at + strlen(function) + 1) : NULL;

	if (!file || row_count > MAX_LINE_ROWS ||
	    MAX(strlen(function), strlen(file)) > MAX_CODE_TEXT_BYTES)
		return NULL;
	*rest = bytes_from(packed, texts_at + strlen(function) + strlen(file) + 2);
	CodeObject code = { g_ref_string_new_intern(function),
			    g_ref_string_new_intern(file),
			    bytes_u64(packed, offsetof(PackedHead, base)),
			    bytes_u32(packed, offsetof(PackedHead, first_line)),
			    row_count,
			    g_memdup2(packed.data + sizeof(PackedHead), row_bytes),
			    bytes_u32(packed, offsetof(PackedHead, line)) };
	return g_memdup2(&code, sizeof(code));
}

void code_objects_add(CodeObjects *codes, uint64_t key, Bytes packed)
{
	CodeObject *code = take_code(&packed), *last = code;

	for (int depth = 0; last && packed.size && depth < MAX_INLINED_CALLS; depth++)
		last = last->inlined = take_code(&packed);
	if (!last)
		return code_object_free(code);
	if (g_hash_table_size(codes->recent) >= MAX_CODE_OBJECTS) {
		g_hash_table_unref(codes->older);
		codes->older = codes->recent;
		codes->recent = idmap_new(code_object_free);
	}
	g_hash_table_insert(codes->recent, ID(key), code);
}

const CodeObject *code_objects_find(const CodeObjects *codes, uint64_t key, RuntimeId runtime)
{
	const CodeObject *code = g_hash_table_lookup(codes->recent, ID(key)) ?:
					 g_hash_table_lookup(codes->older, ID(key));

	return code ?: &codes->unknown[runtime];
}
