// Turns registers and a copy of the stack into the addresses of its frames.
#pragma once
#include "unwind/rule.h"

#include <stddef.h>
#include <string.h>

#define MAX_USER_FRAMES 4096
#define MAX_KEY_WORDS 256

typedef struct {
	uint64_t address;
	size_t size;
	const uint8_t *bytes;
} Memory;

typedef struct {
	uint64_t regs[REG_COUNT];
	Memory memory[2];
	uint64_t resume_pc,
		resume_sp;    // a runtime's task that waits while its thread works for it, or 0
	uint64_t resume_link; // on arm64, its link register
	uint64_t empty_sp;    // the one that clone gave the thread, or 0
	uint64_t own_top;     // of the stack that the thread began with, or 0
	uint64_t alternate_base, alternate_size; // of its stack for signals
	bool is_capped;				 // the stack goes on beyond memory
} Snapshot;

static inline bool snapshot_word(const Snapshot *snapshot, uint64_t address, uint64_t *word)
{
	for (size_t i = 0; i < 2; i++) {
		const Memory *memory = &snapshot->memory[i];
		if (memory->size >= 8 && address - memory->address <= memory->size - 8) {
			memcpy(word, memory->bytes + (address - memory->address), 8);
			return true;
		}
	}
	return false;
}

// A word of a snapshot that decided which way a walk went.
typedef struct {
	uint64_t where, value;
	bool is_register;
} KeyWord;

typedef struct {
	size_t count; // above MAX_KEY_WORDS if these are not all
	KeyWord at[MAX_KEY_WORDS];
} UnwindKey;

typedef struct {
	// Whether there is code at pc at all.
	bool (*is_code)(void *context, uint64_t pc);
	// Called once for each frame, when sps has its entry. NULL if nothing is known. Borrowed
	// until the next call.
	const Rule *(*find)(void *context, uint64_t pc);
	void *context;
	uint64_t *sps;	// if not NULL, gets each frame's stack pointer
	UnwindKey *key; // if not NULL, gets them
	// For code at that address. If not NULL, fibers' stacks are recognised, which needs sps.
	Landing (*landing)(void *context, uint64_t address);
} RuleSource;

typedef enum {
	UNWIND_COMPLETE,
	UNWIND_OUT_OF_BYTES, // a caller lies beyond what was copied, or beyond MAX_USER_FRAMES
	UNWIND_BROKEN,	     // no rule, or one that led nowhere
} UnwindEnd;

// Stores at least one address, leaf first. Each lies within the instruction that was executing:
// a return address is taken one byte back, since a call can be a function's last instruction.
UnwindEnd unwind(const Snapshot *snapshot, const RuleSource *source, uint64_t pcs[MAX_USER_FRAMES],
		 size_t *count);

// For all the key of a complete walk: whether this snapshot gives the same frames by the same
// rules.
bool unwind_key_matches(const KeyWord *key, size_t count, const Snapshot *snapshot);
