#include "arch/x86_64/decode.h"

#include <string.h>

#define MAX_BYTES 15

enum { REX_B = 1, REX_R = 4, REX_W = 8 };

// What follows each opcode. m: a ModRM byte; b, w, d: an immediate of 1, 2 or 4 bytes; z: of 2 or
// 4; v: of 2, 4 or 8; q: of 8; B, Z: ModRM and then b or z; p: it is a prefix; x: it is not known.
static const char operands[] = "mmmmbzxxmmmmbzxx"
			       "mmmmbzxxmmmmbzxx"
			       "mmmmbzpxmmmmbzpx"
			       "mmmmbzpxmmmmbzpx"
			       "xxxxxxxxxxxxxxxx"
			       "................"
			       "xxxmppppzZbB...."
			       "bbbbbbbbbbbbbbbb"
			       "BZxBmmmmmmmmmmmx"
			       "..........x....."
			       "qqqq....bz......"
			       "bbbbbbbbvvvvvvvv"
			       "BBw.xxBZx.xx.bxx"
			       "mmmmxxx.mmmmmmmm"
			       "bbbbbbbbddxb...."
			       "pxpp..mm......mm"
			       // After 0x0f.
			       "mmmmx.xxxxx.xmxx"
			       "mmmmmmmmmmmmmmmm"
			       "xxxxxxxxmmmmmmmm"
			       "x.xxxxxxxxxxxxxx"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "BBBBmmm.xxxxmmmm"
			       "dddddddddddddddd"
			       "mmmmmmmmmmmmmmmm"
			       "xx.mBmxxxxxmBmmm"
			       "mmmmmmmmmxBmmmmm"
			       "mmBmBBBm........"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmx";

static int64_t take_signed(const uint8_t **at, int bytes)
{
	uint64_t value = 0;

	memcpy(&value, *at, bytes);
	*at += bytes;
	return bytes ? (int64_t)(value << (64 - 8 * bytes)) >> (64 - 8 * bytes) : 0;
}

// Returns its letter in the table.
static char take_opcode(const uint8_t **at, Instruction *instruction)
{
	int first = *(*at)++, map = 1;

	instruction->opcode = first;
	if (first == 0xc4 || first == 0xc5) {
		map = first == 0xc4 ? *(*at)++ & 0x1f : 1;
		(*at)++;
	} else if (first != 0x0f) {
		return operands[first];
	} else if (**at == 0x38 || **at == 0x3a) {
		map = *(*at)++ == 0x38 ? 2 : 3;
	}
	int last = OPCODE_0F + *(*at)++;
	instruction->opcode = first == 0x0f && map == 1 ? last : OPCODE_OTHER;
	return (char)(map == 1 ? operands[last] : map == 2 ? 'm' : map == 3 ? 'B' : 'x');
}

static void take_modrm(const uint8_t **at, int rex, Instruction *instruction)
{
	int modrm = *(*at)++, mode = modrm >> 6, base = modrm & 7;
	bool has_index = false;

	if (mode != 3 && base == 4) {
		has_index = (**at >> 3 & 7) != 4;
		base = *(*at)++ & 7;
	}
	bool has_no_base = mode == 0 && base == 5;
	instruction->is_direct = mode == 3;
	instruction->reg = (modrm >> 3 & 7) + (rex & REX_R ? 8 : 0);
	instruction->rm = has_no_base || has_index ? -1 : base + (rex & REX_B ? 8 : 0);
	instruction->displacement = take_signed(at, mode == 2 || has_no_base ? 4 : mode == 1);
}

static int immediate_bytes(char kind, const Instruction *instruction, bool is_short)
{
	// Of this group only `test` has one.
	if ((instruction->opcode | 1) == 0xf7 && (instruction->reg & 7) < 2)
		kind = instruction->opcode == 0xf6 ? 'b' : 'z';
	if (kind == 'q' || (kind == 'v' && instruction->is_wide))
		return 8;
	if (strchr("zZv", kind))
		return is_short && !instruction->is_wide ? 2 : 4;
	return kind == 'd' ? 4 : kind == 'w' ? 2 : kind == 'b' || kind == 'B';
}

bool decode(const uint8_t *code, size_t size, Instruction *instruction)
{
	// Padded, so that only the final length needs checking.
	uint8_t bytes[3 * MAX_BYTES] = {};
	const uint8_t *at = bytes;
	bool is_short = false;

	size = size < MAX_BYTES ? size : MAX_BYTES;
	memcpy(bytes, code, size);
	for (; operands[*at] == 'p'; at++)
		is_short |= *at == 0x66;
	int rex = (*at & 0xf0) == 0x40 ? *at++ : 0;

	*instruction = (Instruction){ .is_wide = rex & REX_W, .reg = -1 };
	char kind = take_opcode(&at, instruction);
	instruction->rm = (instruction->opcode & 7) + (rex & REX_B ? 8 : 0);
	if (strchr("mBZ", kind))
		take_modrm(&at, rex, instruction);
	instruction->immediate = take_signed(&at, immediate_bytes(kind, instruction, is_short));
	instruction->length = (int)(at - bytes);
	return kind != 'x' && kind != 'p' && (size_t)instruction->length <= size;
}
