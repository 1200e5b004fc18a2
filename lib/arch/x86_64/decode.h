// Splits x86-64 code into instructions, as far as following the stack pointer needs.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Added to the opcodes that follow 0x0f. Those of longer escapes and of VEX are all OPCODE_OTHER.
#define OPCODE_0F 0x100
#define OPCODE_OTHER 0x200

// As instructions number them.
enum { X86_SP = 4, X86_BP = 5, X86_REGISTERS = 16 };
static const uint8_t dwarf_numbers[X86_REGISTERS] = { 0, 2, 1,	3,  7,	6,  4,	5,
						      8, 9, 10, 11, 12, 13, 14, 15 };

// Registers have the numbers of the encoding, not DWARF's.
typedef struct {
	int length, opcode;
	bool is_wide;	// has 64-bit operands
	bool is_direct; // rm is a register, not the base of an address
	int reg, rm;	// -1 if there is none; an opcode's own register is in rm
	int64_t displacement, immediate;
} Instruction;

// False for what is cut short, invalid or of AVX-512.
bool decode(const uint8_t *code, size_t size, Instruction *instruction);

static inline bool instruction_is_call(const Instruction *in)
{
	return in->opcode == 0xe8 || (in->opcode == 0xff && in->reg == 2);
}

// A jump that has a condition.
static inline bool instruction_is_branch(const Instruction *in)
{
	return (in->opcode & ~0xf) == 0x70 || (in->opcode & ~0xf) == OPCODE_0F + 0x80 ||
	       (in->opcode & ~3) == 0xe0;
}
