// Chooses how to leave a frame of code that a JIT made, which has no unwind tables.
#pragma once
#include "elf/rules.h"
#include "proc/address_space.h"
#include "records/stream.h"
#include "runtime/jit/parse.h"
#include "unwind/unwind.h"

// For one stack. All is borrowed.
typedef struct {
	const struct event *event;
	const Snapshot *snapshot;
	const AddressSpace *space;
	Rules *rules;
	const Jit *jit; // may be NULL
	Rule found;
} JitRules;

// For the frame with that pc and sp. NULL if its caller cannot be told. Borrowed until the next
// call.
const Rule *jit_rules_find(JitRules *finder, uint64_t pc, uint64_t sp);
