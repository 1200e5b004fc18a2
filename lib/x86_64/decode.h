// Splits x86-64 code into instructions, as far as following the stack pointer needs.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Added to the opcodes that follow 0x0f. Those of longer escapes and of VEX are all OPCODE_OTHER.
#define OPCODE_0F 0x100
#define OPCODE_OTHER 0x200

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
