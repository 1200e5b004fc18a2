// What the walkers of interpreters have in common.
#pragma once
#include "shared/user.h"

// The masks are for the verifier.
#define SCRATCH_WORD(out, offset) (*(__u64 *)((out)->scratch + ((offset)&0xf8)))
#define SCRATCH_U32(out, offset) (*(__u32 *)((out)->scratch + ((offset)&0xfc)))

#define CHECK_WALKER(own_layout, own_cursor)                                                    \
	_Static_assert(sizeof(own_layout) <= sizeof((struct interpreter){}.layout), "no room"); \
	_Static_assert(sizeof(own_cursor) <= sizeof((struct heap_stack){}.cursor), "no room")

// What a walker's step is given.
struct heap_walk {
	const void *layout;
	struct heap_stack *out;
};

// A step has 32 bytes of stack on Linux 6.1. opaque() keeps the compiler from saving there what it
// has worked out from a value so far, or the parts of a sum that it has yet to make.
SHARED bool scratch_read(struct heap_stack *out, __u32 bytes, __u64 address)
{
	opaque(out);
	return READ_USER(out->scratch, bytes, address);
}

// 0 if it cannot be read. Uses the start of scratch.
SHARED __u64 scratch_read_word(struct heap_stack *out, __u64 address)
{
	return scratch_read(out, 8, address) ? SCRATCH_WORD(out, 0) : 0;
}

// The frame after the last.
SHARED struct heap_frame *heap_stack_next(struct heap_stack *out)
{
	return &out->frames[out->count & (HEAP_FRAMES - 1)];
}

SHARED void heap_stack_add(struct heap_stack *out, __u64 code, __u64 place, __u64 fingerprint)
{
	*heap_stack_next(out) = (struct heap_frame){ code, place, fingerprint };
	out->count++;
}

SHARED __u64 fingerprint_add(__u64 fingerprint, __u64 word)
{
	fingerprint = (fingerprint ^ word) * 0x2545f4914f6cdd1d;
	return fingerprint ^ fingerprint >> 32;
}
