// Capstone, loaded on demand: its tables take megabytes in each process that links it.
#pragma once
#include <capstone/capstone.h>
#include <glib.h>

#define DISASSEMBLER_LIBRARY "libcapstone.so." G_STRINGIFY(CS_API_MAJOR)

typedef struct {
	typeof(cs_open) *open;
	typeof(cs_option) *option;
	typeof(cs_close) *close;
	typeof(cs_malloc) *new_instruction;
	typeof(cs_free) *free_instructions;
	typeof(cs_disasm_iter) *next;
} Disassembler;

// Call it while files can still be opened, and before any other thread runs.
void disassembler_load(void);
// NULL unless that has succeeded.
const Disassembler *disassembler(void);
