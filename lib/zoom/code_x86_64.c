#include "zoom/code.h"

#include "arch/x86_64/decode.h"
#include "arch/x86_64/disassembler.h"

#include <inttypes.h>
#include <string.h>

static const uint8_t legacy_prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					   0x66, 0x67, 0xf0, 0xf2, 0xf3 };

static size_t prefix_count(const cs_insn *instruction)
{
	size_t count = 0;

	while (count + 1 < instruction->size &&
	       memchr(legacy_prefixes, instruction->bytes[count], sizeof(legacy_prefixes)))
		count++;
	return count;
}

static bool has_prefix(const cs_insn *instruction, uint8_t prefix)
{
	return memchr(instruction->bytes, prefix, prefix_count(instruction));
}

static const uint8_t *opcode_of(const cs_insn *instruction)
{
	const uint8_t *opcode = instruction->bytes + prefix_count(instruction);
	return opcode + ((*opcode & 0xf0) == 0x40);
}

static uint8_t dwarf_register(x86_reg reg)
{
	static const x86_reg order[OPERAND_REGISTERS] = {
		X86_REG_RAX, X86_REG_RDX, X86_REG_RCX, X86_REG_RBX, X86_REG_RSI, X86_REG_RDI,
		X86_REG_RBP, X86_REG_RSP, X86_REG_R8,  X86_REG_R9,  X86_REG_R10, X86_REG_R11,
		X86_REG_R12, X86_REG_R13, X86_REG_R14, X86_REG_R15, X86_REG_RIP,
	};

	for (int i = 0; i < OPERAND_REGISTERS; i++)
		if (order[i] == reg)
			return i;
	return NO_REGISTER;
}

// A probe sees the address of its instruction in rip, not that of the next.
static void read_destination(const cs_insn *instruction, Step *step)
{
	const cs_x86_op *to = &instruction->detail->x86.operands[0];

	step->is_indirect = to->type != X86_OP_IMM;
	if (to->type == X86_OP_IMM)
		step->target = to->imm;
	else if (to->type == X86_OP_REG)
		step->operand = (struct operand){ 0, dwarf_register(to->reg), NO_REGISTER };
	else
		step->operand = (struct operand){
			(int32_t)(to->mem.disp + (to->mem.base == X86_REG_RIP ? step->size : 0)),
			dwarf_register(to->mem.base), dwarf_register(to->mem.index), to->mem.scale,
			true
		};
}

static void read_flow(const cs_insn *instruction, Step *step)
{
	const uint8_t *opcode = opcode_of(instruction);
	unsigned id = instruction->id;

	if ((opcode[0] & 0xf0) == 0x70 || (opcode[0] == 0x0f && (opcode[1] & 0xf0) == 0x80)) {
		step->kind = STEP_JUMP;
		step->condition = opcode[opcode[0] == 0x0f] & 0xf;
	} else if (id == X86_INS_JMP || id == X86_INS_CALL) {
		step->kind = id == X86_INS_JMP ? STEP_JUMP : STEP_CALL;
	} else if (id == X86_INS_RET) {
		step->kind = STEP_RETURN;
	} else if (id == X86_INS_INT3 || id == X86_INS_HLT ||
		   (opcode[0] == 0x0f && (opcode[1] == 0x0b || opcode[1] == 0xb9))) {
		step->kind = STEP_TRAP;
	}
	if (step->kind == STEP_JUMP || step->kind == STEP_CALL)
		read_destination(instruction, step);
	// Compilers put notrack on the jumps of switches only.
	step->is_switch = step->kind == STEP_JUMP && step->is_indirect &&
			  has_prefix(instruction, 0x3e);
}

static bool is_delicate(const cs_insn *instruction, const Step *step)
{
	// The kernel refuses these prefixes.
	static const uint8_t refused[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0 };
	// It takes some VEX, EVEX and XOP instructions for jumps. It steps with the trap flag,
	// which pushf and popf see, and which stops after each turn of a repeated string
	// instruction.
	static const uint8_t misread[] = { 0xc4, 0xc5, 0x62, 0x8f, 0x9c, 0x9d, 0xa4, 0xa5, 0xa6,
					   0xa7, 0xaa, 0xab, 0xac, 0xad, 0xae, 0xaf, 0xcd };

	for (size_t i = 0; i < sizeof(refused); i++)
		if (has_prefix(instruction, refused[i]))
			return true;
	// Signals wait while an instruction is stepped. And since 6.18 a probe on a long nop
	// becomes a call, which writes to the stack.
	return memchr(misread, *opcode_of(instruction), sizeof(misread)) ||
	       instruction->id == X86_INS_SYSCALL || step->kind == STEP_TRAP ||
	       (instruction->id == X86_INS_NOP && step->size > 1) ||
	       (step->target && has_prefix(instruction, 0x66));
}

static Step step_of(const cs_insn *instruction)
{
	const cs_x86 *detail = &instruction->detail->x86;
	uint8_t opcode = *opcode_of(instruction);
	Step step = { instruction->address, .size = instruction->size, .condition = ALWAYS,
		      .is_lea = instruction->id == X86_INS_LEA,
		      .is_locked = instruction->bytes[0] == 0xf0 };

	read_flow(instruction, &step);
	for (int i = 0; i < detail->op_count; i++)
		if (detail->operands[i].type == X86_OP_MEM &&
		    detail->operands[i].mem.base == X86_REG_RIP)
			step.refers_to = step.address + step.size + detail->operands[i].mem.disp;
	step.is_emulated = step.target || (opcode & 0xf8) == 0x50 || opcode == 0x90;
	step.is_delicate = is_delicate(instruction, &step);
	return step;
}

// A probe in the middle of an instruction would change it, so two decoders have to agree.
static bool read_all(csh handle, const uint8_t *code, uint64_t start, uint64_t end, GArray *steps,
		     GError **err)
{
	cs_insn *instruction = disassembler()->new_instruction(handle);
	uint64_t address = start, done = start;
	size_t size = end - start;
	Instruction second;

	while (size && disassembler()->next(handle, &code, &size, &address, instruction)) {
		if (decode(code - instruction->size, size + instruction->size, &second) &&
		    second.length != instruction->size)
			break;
		Step step = step_of(instruction);
		g_array_append_val(steps, step);
		done = address;
	}
	disassembler()->free_instructions(instruction, 1);
	return done == end ||
	       fail(err, ERROR_FAILED, "the instruction at 0x%" PRIx64 " cannot be decoded", done);
}

void code_prepare(void)
{
	disassembler_load();
}

bool code_read(const Image *image, uint64_t start, uint64_t end, GArray *steps, GError **err)
{
	size_t size = 0;
	const uint8_t *code = image_bytes(image, start, &size);
	csh handle;

	if (image->header.e_machine != EM_X86_64)
		return fail(err, ERROR_FAILED, "it is not x86-64 code");
	if (!code || end <= start || size < end - start)
		return fail(err, ERROR_FAILED, "its code is not in the file");
	if (!disassembler())
		return fail(err, ERROR_FAILED,
			    "reading its code needs " DISASSEMBLER_LIBRARY "; install Capstone");
	if (disassembler()->open(CS_ARCH_X86, CS_MODE_64, &handle))
		return fail(err, ERROR_FAILED, "this build of Capstone does not know x86-64");
	disassembler()->option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	bool good = read_all(handle, code, start, end, steps, err);
	disassembler()->close(&handle);
	return good;
}
