#include "runtime/code_objects.h"
#include "runtime/runtime_workers.h"
#include "runtime/v8/code.h"
#include "runtime/v8/function.h"

// A position has an offset in the script, and above that the number of the inlined call. Both count
// from 1, and are 0 if there is none.
static int32_t script_offset(uint64_t position)
{
	return position & 1 ? -1 : (int32_t)(position >> 1 & 0x3fffffff) - 1;
}

static uint32_t inlined_call(uint64_t position)
{
	return position >> 31 & 0xffff;
}

static uint64_t take_unsigned(Bytes *bytes)
{
	uint64_t number = 0;

	for (int shift = 0, byte = 0x80; byte & 0x80 && shift < 64; shift += 7) {
		byte = bytes_take(bytes);
		number |= (uint64_t)(byte & 0x7f) << shift;
	}
	return number;
}

// Each entry has its distance from the one before: in the code, with flags below that, and in the
// source, with its sign below that.
static uint64_t position_at(const V8 *v8, uint64_t array, uint32_t offset)
{
	g_autoptr(GBytes) table = v8_array_bytes(array);
	int flag_bits = v8->layout->version >= 1400 ? 2 : 1;
	uint64_t position = 0, at = -1;

	for (Bytes rest = bytes_in(table); rest.size;) {
		at += take_unsigned(&rest) >> flag_bits;
		if ((int64_t)at > (int64_t)offset)
			break;
		uint64_t step = take_unsigned(&rest);
		position += step >> 1 ^ -(step & 1);
	}
	return position;
}

bool v8_pack_bytecode(V8 *v8, uint64_t function, uint64_t bytecode, uint32_t offset,
		      GByteArray *packed)
{
	// Until V8 12.4 the table comes after the constants and the handlers.
	uint64_t table = v8_field(bytecode, v8->layout->version < 1204 ? 32 : 24);
	bool is_there = v8_type(bytecode) == v8->layout->type_bytecode;

	return v8_function_pack(v8, function,
				is_there ? script_offset(position_at(v8, table, offset)) : -1,
				packed);
}

// A prefix makes the operands of the next opcode wider. sizes has a row for each width.
static uint32_t instruction_bytes(Bytes sizes, Bytes bytecode, uint32_t at)
{
	enum { PREFIXES = 4 };
	uint32_t first = bytes_number(bytecode, at, 1);

	if (first >= PREFIXES)
		return bytes_number(sizes, first, 1);
	return 1 +
	       bytes_number(sizes,
			    (1 + first % 2) * (sizes.size / 3) + bytes_number(bytecode, at + 1, 1),
			    1);
}

// The table has the length of the prologue, and then that of the code for each bytecode.
static bool pack_baseline(V8 *v8, uint64_t function, const V8Code *code, uint32_t offset,
			  GByteArray *packed)
{
	const struct v8_layout *layout = v8->layout;
	g_autoptr(GBytes) table = v8_array_bytes(v8_field(code->object, layout->code_positions));
	size_t size = v8_array_length(code->data), sizes_size = 3 * (size_t)layout->opcode_count;
	g_autofree uint8_t *bytecode = remote_copy(code->data - 1 + layout->bytecode_start, size,
						   1 << 20);
	g_autofree uint8_t *sizes = remote_copy(v8->opcode_sizes, sizes_size, sizes_size);
	Bytes rest = bytes_in(table);
	uint32_t at = 0;

	if (!bytecode || !sizes || !sizes_size)
		return v8_function_pack(v8, function, -1, packed);
	for (uint64_t end = take_unsigned(&rest);
	     rest.size && (end += take_unsigned(&rest)) <= offset;)
		at += instruction_bytes((Bytes){ sizes, sizes_size }, (Bytes){ bytecode, size },
					at);
	return v8_pack_bytecode(v8, function, code->data, at, packed);
}

// For each inlined call there is its position in its caller, and the index of its function.
static bool pack_optimized(V8 *v8, const V8Code *code, uint32_t offset, GByteArray *packed)
{
	enum { CALL_BYTES_EACH = 16 };
	const struct v8_layout *layout = v8->layout;
	g_autoptr(GBytes) calls =
		v8_array_bytes(v8_array_item(code->data, layout->optimized_inlinings));
	uint64_t literals = v8_array_item(code->data, layout->optimized_literals);
	uint64_t functions[MAX_INLINED_CALLS], positions[MAX_INLINED_CALLS + 1];
	size_t depth = 0;

	positions[0] = position_at(v8, v8_field(code->object, layout->code_positions), offset);
	for (; inlined_call(positions[depth]) && depth < MAX_INLINED_CALLS; depth++) {
		uint64_t at = (inlined_call(positions[depth]) - 1ULL) * CALL_BYTES_EACH;
		uint32_t index = bytes_u32(bytes_in(calls), at + 8);
		if (at >= bytes_in(calls).size)
			return false;
		functions[depth] = index == UINT32_MAX ? code->function :
							 v8_array_item(literals, index);
		positions[depth + 1] = bytes_u64(bytes_in(calls), at);
	}
	bool is_whole = v8_function_pack(v8, code->function, script_offset(positions[depth]),
					 packed);
	while (is_whole && depth--)
		is_whole = v8_function_pack(v8, functions[depth], script_offset(positions[depth]),
					    packed);
	return is_whole;
}

bool v8_pack_code(V8 *v8, uint64_t function, const V8Code *code, uint32_t offset,
		  GByteArray *packed)
{
	return code->function ? pack_optimized(v8, code, offset, packed) :
				pack_baseline(v8, function, code, offset, packed);
}
