// How to get from one frame to its caller's: DWARF call-frame information, reduced to what
// real code uses. Plain data, so that a worker can send it.
#pragma once
#include "abi/records.h"

#include <stdbool.h>
#include <stdint.h>

#define MAX_CFA_OPS 12
// As a base: the canonical frame address, which is the caller's stack pointer.
#define REG_CFA REG_COUNT

// One step of a DWARF expression. Every constant is a DW_OP_consts, every register a DW_OP_bregx.
typedef struct {
	int32_t number;
	uint16_t atom, reg;
} CfaOp;

// The caller's reg is at base + offset, or is that sum itself if not in_memory.
typedef struct {
	int32_t offset;
	uint8_t reg, base, in_memory, unused;
} Saved;

enum {
	RULE_ROOT = 1 << 0,	 // there is no caller
	RULE_SIGNAL = 1 << 1,	 // the caller was interrupted; it did not call
	RULE_ANY_STACK = 1 << 2, // the caller may be on another stack
	RULE_RESUME = 1 << 3,	 // if the snapshot has a suspended stack, the caller is there
	RULE_CALLBACK =
		1 << 4, // the rule leads to a suspended stack; the frame pointer, to the caller
};

typedef struct {
	uint32_t flags;
	uint16_t cfa_count, saved_count;
	CfaOp cfa[MAX_CFA_OPS];
	Saved saved[REG_COUNT];
} Rule;

// Whether the unwinder can follow it without leaving its arrays.
bool rule_is_valid(const Rule *rule);

// The frame is reg + offset, and the return address is where the call left it.
Rule rule_plain(int reg, int offset);
// For code that keeps a frame pointer.
extern const Rule rule_frame_pointer;

// What lies at an address that was found where a return address belongs.
typedef enum {
	LANDING_AFTER_CALL, // or there is no telling
	LANDING_NO_RETURN,  // no call comes before, and the code never returns
	LANDING_OTHER,
} Landing;
