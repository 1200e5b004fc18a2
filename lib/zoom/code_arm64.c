#include "zoom/code.h"

#include "arch/arm64/words.h"

// From an exclusive load to its store.
#define MAX_EXCLUSIVE_WORDS 32
#define CONDITION_ALWAYS 14

static void read_condition(uint32_t word, Flow flow, Step *step)
{
	uint32_t reg = field(word, 0, 5);
	uint8_t bit = flow == FLOW_IF_BIT ? (word >> 31) << 5 | field(word, 19, 5) :
		      word >> 31	  ? TEST_64_BITS :
					    TEST_32_BITS;

	if (flow == FLOW_IF_FLAGS) {
		step->condition = field(word, 0, 4) >= CONDITION_ALWAYS ? ALWAYS :
									  field(word, 0, 4);
		return;
	}
	step->condition = word >> 24 & 1 ? IF_NOT_ZERO : IF_ZERO;
	step->operand = (struct operand){ 0, reg == ZERO_REGISTER ? NO_REGISTER : reg, NO_REGISTER,
					  bit };
}

static void read_flow(uint32_t word, Step *step)
{
	Flow flow = flow_of(word, step->address, &step->target);

	step->kind = flow == FLOW_NONE				     ? STEP_PLAIN :
		     flow == FLOW_CALL || flow == FLOW_CALL_REGISTER ? STEP_CALL :
		     flow == FLOW_RETURN			     ? STEP_RETURN :
		     flow == FLOW_TRAP				     ? STEP_TRAP :
								       STEP_JUMP;
	step->is_indirect = flow == FLOW_JUMP_REGISTER || flow == FLOW_CALL_REGISTER;
	if (step->is_indirect)
		step->operand = (struct operand){ 0, field(word, 5, 5), NO_REGISTER };
	if (flow >= FLOW_IF_FLAGS && flow <= FLOW_IF_BIT)
		read_condition(word, flow, step);
}

// The kernel refuses most system instructions, branches that authenticate, exclusive accesses, and
// the sequences that copy memory.
static bool is_delicate(uint32_t word, const Step *step)
{
	bool is_system = (word & 0xfe000000) == 0xd4000000;
	bool authenticates = (word & 0xfe000800) == 0xd6000800;
	bool is_exclusive = (word & 0x3f800000) == 0x08000000;
	bool copies = (word & 0x3b200c00) == 0x19000400;
	bool hints_branch = (word & 0xff000010) == 0x54000010;

	return is_system || authenticates || is_exclusive || copies || hints_branch ||
	       step->kind == STEP_TRAP;
}

static Step step_of(uint32_t word, uint64_t address)
{
	bool is_address = (word & 0x1f000000) == 0x10000000,
	     is_literal = (word & 0x3b000000) == 0x18000000;
	Step step = { address, .size = WORD_BYTES, .condition = ALWAYS,
		      .is_lea = is_address && !(word >> 31) };

	read_flow(word, &step);
	if (step.is_lea)
		step.refers_to = address + address_field(word);
	if (is_literal)
		step.refers_to = address + WORD_BYTES * signed_field(word, 5, 19);
	step.is_emulated = step.kind != STEP_PLAIN || is_address || is_literal;
	step.is_delicate = is_delicate(word, &step);
	return step;
}

// Go keeps constants at a function's end. A load says exactly where, so those words get no probe,
// and the rest of the function still can.
static void mark_constants(const Image *image, Step *steps, size_t count)
{
	for (Step *load = steps; load < steps + count; load++) {
		uint64_t first = (load->refers_to - steps->address) / WORD_BYTES;
		size_t words = 1u << MIN(image_u32(image, load->address) >> 30, 2);
		if (load->is_lea || !load->refers_to || first >= count || steps + first <= load)
			continue;
		load->refers_to = 0;
		for (Step *data = steps + first; data < steps + MIN(first + words, count); data++)
			*data = (Step){ data->address, .kind = STEP_TRAP, .size = WORD_BYTES,
					.condition = ALWAYS, .is_delicate = true };
	}
}

// Instructions all have one length here, and need no library.
void code_prepare(void)
{
}

// A trap between an exclusive load and its store would make the store fail, again and again.
bool code_read(const Image *image, uint64_t start, uint64_t end, GArray *steps, GError **err)
{
	size_t size = 0;
	int exclusive = 0;

	if (image->header.e_machine != EM_AARCH64)
		return fail(err, ERROR_FAILED, "it is not arm64 code");
	if (!image_bytes(image, start, &size) || end <= start || size < end - start ||
	    (start | end) % WORD_BYTES)
		return fail(err, ERROR_FAILED, "its code is not in the file");
	for (uint64_t at = start; at < end; at += WORD_BYTES) {
		uint32_t word = image_u32(image, at);
		Step step = step_of(word, at);
		step.is_delicate |= exclusive-- > 0;
		// Go takes the return address of a call that it is about to make.
		if (step.is_lea &&
		    flow_of(image_u32(image, step.refers_to - WORD_BYTES), 0, &(uint64_t){ 0 }) ==
			    FLOW_CALL &&
		    step.refers_to - at == 4ULL * WORD_BYTES)
			step.refers_to = 0;
		if ((word & 0x3f800000) == 0x08000000)
			exclusive = word >> 22 & 1 ? MAX_EXCLUSIVE_WORDS : 0;
		g_array_append_val(steps, step);
	}
	size_t count = (end - start) / WORD_BYTES;
	mark_constants(image, &g_array_index(steps, Step, steps->len - count), count);
	return true;
}
