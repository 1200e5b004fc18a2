#include "arch/x86_64/decode.h"
#include "runtime/exports.h"
#include "runtime/ruby/ruby.h"
#include "runtimes/ruby.h"

#define MAX_INSTRUCTIONS 64
#define MAX_FUNCTION_BYTES (64 * 1024)

enum { LOAD = 0x8b, LEA = 0x8d, COMPARE_TO = 0x39, COMPARE_WITH = 0x3b, JUMP = 0xe9, CALL = 0xe8 };
enum { RETURN = 0xc3, FS_PREFIX = 0x64, AX = 0 };

// Moves address past it.
static bool next_instruction(const Image *image, uint64_t *address, Instruction *in)
{
	Bytes code = image_rest(image, *address);

	if (!code.size || !decode(code.data, code.size, in))
		return false;
	*address += in->length;
	return true;
}

static uint32_t dtv_stride(const Image *image)
{
	GElf_Shdr header;
	Bytes names = image_section_bytes(image, image_section(image, ".dynstr", &header));

	return bytes_after_text(names, "GLIBC_").size ? 16 : 8;
}

// rb_current_receiver begins by loading the context. In a library it asks the C library for the
// module's data first; in a program it knows where that lies.
static bool find_context(const Image *image, struct interpreter *found)
{
	struct ruby_layout *layout = RUBY_LAYOUT(found);
	uint64_t start = export_address(image, "rb_current_receiver"), at = start;
	Instruction in;

	for (int i = 0; i < MAX_INSTRUCTIONS && next_instruction(image, &at, &in); i++) {
		if (in.opcode == LEA && in.rm < 0)
			found->root = at + in.displacement;
		if (in.opcode != LOAD || !in.is_wide || in.is_direct)
			continue;
		bool is_own = (image_u32(image, at - in.length) & 0xff) == FS_PREFIX;
		if (is_own ? in.displacement >= 0 : in.rm != AX || !found->root)
			continue;
		layout->context_at = (int32_t)in.displacement;
		layout->dtv_stride = is_own ? 0 : dtv_stride(image);
		found->root = found->root ?: start;
		return true;
	}
	return false;
}

// rb_id2str, or the function that it jumps to, first compares a name's number with the count that
// the table of names starts with.
static uint64_t find_symbols(const Image *image)
{
	uint64_t at = export_address(image, "rb_id2str");
	Instruction in;

	for (int i = 0; i < MAX_INSTRUCTIONS && next_instruction(image, &at, &in); i++) {
		if (in.opcode == JUMP)
			at += in.immediate;
		else if (in.rm < 0 && !in.is_wide &&
			 (in.opcode == LOAD || in.opcode == COMPARE_TO ||
			  in.opcode == COMPARE_WITH))
			return at + in.displacement;
	}
	return 0;
}

// rb_iseq_eval ends by calling it.
static uint64_t find_loop(const Image *image)
{
	GElf_Sym caller = symbols_find(image, ".dynsym", "rb_iseq_eval");
	uint64_t at = caller.st_value, called = 0;
	Instruction in;

	while (at - caller.st_value < MIN(caller.st_size, MAX_FUNCTION_BYTES) &&
	       next_instruction(image, &at, &in) && in.opcode != RETURN) {
		bool leaves = in.opcode == JUMP &&
			      at + in.immediate - caller.st_value >= caller.st_size;
		called = in.opcode == CALL || leaves ? at + in.immediate : called;
		if (leaves)
			break;
	}
	return called;
}

// Up to the next function that has unwind rules.
static uint32_t function_bytes(const Image *image, uint64_t start)
{
	uint32_t low = 0, high = MAX_FUNCTION_BYTES;

	while (low < high) {
		uint32_t middle = (low + high) / 2;
		uint64_t found;
		if (image_function_before(image, start + middle, &found) && found == start)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool ruby_find_variables(const Image *image, struct interpreter *found)
{
	uint64_t loop = export_address(image, "rb_vm_exec") ?: find_loop(image);
	uint64_t symbols = find_symbols(image);

	if (!symbols || !find_context(image, found))
		return false;
	RUBY_LAYOUT(found)->symbols_offset = (int32_t)(symbols - found->root);
	found->loop_offset = (int32_t)(loop - found->root);
	found->loop_bytes = function_bytes(image, loop);
	return found->loop_bytes;
}
