// Finds a Go thread's stacks from its registers. It needs no word from user space, so it
// works from a program's first instruction.
#pragma once
#include "user.h"

// Offsets that have not moved since Go 1.17, but for the last two, which 1.25 lowered by a word.
#define G_M 48
#define G_SCHED 56
#define G_SCHED_LINK 96
#define M_CURG 192
#define LOWEST_POINTER 0x10000

struct pair {
	__u64 first, second;
};

SHARED __u64 user_word(__u64 address)
{
	__u64 word = 0;

	if (address >= LOWEST_POINTER) // A fault costs ten times as much as this test.
		(void)READ_USER(&word, sizeof(word), address);
	return word;
}

SHARED struct pair user_pair(__u64 address)
{
	struct pair pair = {};

	(void)READ_USER(&pair, sizeof(pair), address);
	return pair;
}

// An m and its scheduling goroutine point at each other.
SHARED __u64 machine_of(__u64 g)
{
	__u64 m = user_word(g + G_M);
	return m && user_word(user_word(m) + G_M) == m ? m : 0;
}

// The thread's m, or 0 if it is not Go's.
SHARED __u64 go_machine(const struct bounds *bounds)
{
#if MACHINE_IS_ARM64
	__u64 m = machine_of(bounds->goroutine);
	if (m)
		return m;
#endif
	return machine_of(user_word(bounds->thread_pointer + GO_TLS_OFFSET));
}

// The goroutine that the thread works for, or 0.
SHARED __u64 go_current(__u64 m)
{
	__u64 g = user_word(m + M_CURG);

	if (user_word(g + G_M) == m)
		return g;
	g = user_word(m + M_CURG - 8);
	return user_word(g + G_M) == m ? g : 0;
}

// While C has called back into Go: where on the thread's own stack, and otherwise 0. cgocallback
// leaves the place of the call before at the bottom of its frame.
SHARED __u64 go_callback_sp(__u64 m, __u64 max_bytes)
{
	__u64 sp = MACHINE_IS_ARM64 ? 0 : user_word(user_word(m) + G_SCHED);
	return sp && user_word(sp) - sp < max_bytes ? sp : 0;
}

// A function that waits for its stack to grow has not yet saved its link register there.
SHARED __u64 go_saved_link(__u64 m, __u64 g)
{
	return user_word(g + G_SCHED_LINK - (user_word(m + M_CURG) == g ? 0 : 8));
}
