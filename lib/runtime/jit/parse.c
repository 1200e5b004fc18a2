#include "runtime/jit/parse.h"

#include "runtime/code_map.h"

#define DUMP_MAGIC 0x4a695444

// "7f3a1c0004c0 1a0 the name", perhaps with 0x.
static void add_line(GByteArray *changes, Bytes bytes)
{
	g_autofree char *line = g_strndup((const char *)bytes.data, bytes.size);
	char *size_at, *name;
	uint64_t start = g_ascii_strtoull(line, &size_at, 16),
		 size = g_ascii_strtoull(size_at, &name, 16);

	if (!g_ascii_isspace(*size_at) || !g_ascii_isspace(*name))
		return;
	code_map_pack_name(changes, start, size, g_strstrip(name));
}

// Each parser returns how many bytes it has used, which can exceed those there; or 0 if it needs
// more, which it never does of JIT_HEAD_BYTES.
static uint64_t parse_line(GByteArray *changes, JitParser *parser, Bytes bytes)
{
	const uint8_t *newline = memchr(bytes.data, '\n', bytes.size);

	if (newline && !parser->is_broken)
		add_line(changes, (Bytes){ bytes.data, newline - bytes.data });
	if (!newline && bytes.size < JIT_HEAD_BYTES)
		return 0;
	parser->is_broken = !newline; // Skips the rest of a line that is too long.
	return newline ? (uint64_t)(newline - bytes.data) + 1 : bytes.size;
}

static void add_record(GByteArray *changes, Bytes record)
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
		code_map_pack_name(changes, bytes_u64(record, ADDRESS),
				   bytes_u64(record, LOAD_SIZE), name);
	if (bytes_u32(record, 0) == MOVE)
		code_map_pack_move(changes, bytes_u64(record, MOVE_TO),
				   bytes_u64(record, MOVE_SIZE), bytes_u64(record, ADDRESS));
}

static uint64_t parse_record(GByteArray *changes, JitParser *parser, Bytes bytes)
{
	enum { PREFIX_BYTES = 16, RECORD_SIZE = 4, HEADER_SIZE = 8 };
	uint32_t size = bytes_u32(bytes, parser->has_header ? RECORD_SIZE : HEADER_SIZE);

	if (bytes.size < PREFIX_BYTES)
		return 0;
	parser->is_broken |= size < PREFIX_BYTES ||
			     (!parser->has_header && bytes_u32(bytes, 0) != DUMP_MAGIC);
	if (parser->is_broken)
		return bytes.size;
	if (bytes.size < MIN(size, JIT_HEAD_BYTES))
		return 0;
	if (parser->has_header)
		add_record(changes, (Bytes){ bytes.data, MIN(size, JIT_HEAD_BYTES) });
	parser->has_header = true;
	return size;
}

void jit_parse(JitParser *parser, Bytes bytes, GByteArray *changes)
{
	g_autoptr(GByteArray) joined = g_byte_array_new();

	g_byte_array_append(joined, parser->partial, MIN(parser->partial_bytes, JIT_HEAD_BYTES));
	g_byte_array_append(joined, bytes.data, bytes.size);

	Bytes rest = { joined->data, joined->len };
	do {
		uint64_t skipped = MIN(parser->skip, rest.size);
		rest = bytes_from(rest, skipped);
		parser->skip -= skipped;
	} while (rest.size &&
		 (parser->skip = (parser->format == JIT_DUMP ? parse_record :
							       parse_line)(changes, parser, rest)));
	parser->partial_bytes = rest.size;
	if (rest.size)
		memcpy(parser->partial, rest.data, rest.size);
}
