// A JIT's code has no unwind tables, so frame pointers are followed there. But a function has no
// frame of its own in its first and last instructions, and a stub may never have one. The frame
// pointer is then still the caller's, and following it would skip that caller. This reads the
// instructions that a thread was about to run, to tell which is the case.
#pragma once
#include "base/bytes.h"
#include "unwind/rule.h"

typedef enum {
	LEAF_UNKNOWN,	// the code gave no sign
	LEAF_TAIL_CALL, // it leaves by a jump: without a frame, unless that stays in the function
	LEAF_FRAMED,
	LEAF_FRAMELESS,
} LeafKind;

typedef struct {
	LeafKind kind;
	Rule rule; // for LEAF_FRAMED the way to the caller; for the others, the way if it has no
		   // frame
} Leaf;

// code starts at the thread's pc, and may end anywhere. It is another user's, so the daemon goes
// through rule_cache_leaf().
Leaf leaf_read(Bytes code);
