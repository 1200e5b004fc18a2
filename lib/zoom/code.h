// Splits a function's code into instructions. Only workers use this.
#pragma once
#include "abi/zoom.h"
#include "elf/image.h"

typedef enum {
	STEP_PLAIN,
	STEP_CALL,
	STEP_JUMP,
	STEP_RETURN,
	STEP_TRAP, // nothing comes after it
} StepKind;

typedef struct {
	uint64_t address;
	uint64_t target;	// of a direct call or jump, or 0
	uint64_t refers_to;	// what it addresses relative to itself, or 0
	struct operand operand; // of an indirect call or jump
	StepKind kind;
	uint8_t size, condition;
	bool is_indirect, is_switch, is_lea, is_locked;
	bool is_emulated; // by the kernel, when it has a probe
	bool is_delicate; // must not get a probe
	bool is_reached;  // for the caller's use
} Step;

// Loads what code_read() needs, while files can still be opened.
void code_prepare(void);
// Appends the steps from start to end. Fails unless they fit that range exactly.
bool code_read(const Image *image, uint64_t start, uint64_t end, GArray *steps, GError **err);
