// Finds a Go thread's stacks from its registers. It needs no word from user space, so it
// works from a program's first instruction.
#pragma once
#include "shared/regions.h"

// Offsets that have not moved since Go 1.17, but for the last two, which 1.25 lowered by a word.
#define G_M 48
#define G_SCHED 56
#define G_SCHED_LINK 96
#define M_CURG 192
#define G_STATUS 144
// From the thread pointer to the goroutine. On arm64 it is there only in programs with cgo.
#define GO_TLS_OFFSET (MACHINE_IS_ARM64 ? 16 : -8)
// Copied of one of Go's stacks when nothing says how much of it is in use.
#define BLIND_BYTES (16 * 1024)

struct pair {
	__u64 first, second;
};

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
	__u64 m = machine_of(bounds->task);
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

// The id follows the status, which Go 1.23 and 1.24 keep a word further on, after a pointer.
SHARED __u64 go_id(__u64 g)
{
	__u64 status = user_word(g + G_STATUS);

	return user_word(g + G_STATUS + (status && status < 0x2000 ? 8 : 16));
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

// A goroutine has a stack of its own. In the runtime or in C, its thread is on another, and then
// both are needed. The goroutine's saved place is stale during a call of the vDSO, which is why
// that stack is copied from further down.
SHARED bool plan_go(struct region regions[2], struct bounds *bounds, __u64 m)
{
	__u64 sp = bounds->sp, limit = bounds->limit, g = go_current(m);
	struct pair own = g ? user_pair(g) : (struct pair){};
	__u64 callback_sp = go_callback_sp(m, PLAUSIBLE_BYTES);
	// Go knows little of the stack of a thread that C started.
	__u64 c_top = callback_sp ? stack_top(bounds, callback_sp) : 0;

	bounds->task_id = g ? go_id(g) : 0;
	if (sp >= own.first && sp < own.second) {
		bool capped = c_top && set_region(&regions[1], callback_sp, c_top, limit);
		return set_region(&regions[0], sp, own.second, limit) || capped;
	}
	if (g) {
		struct pair saved = user_pair(g + G_SCHED);
		__u64 from = own.second - own.first > BLIND_BYTES ? own.second - BLIND_BYTES :
								    own.first;
		bounds->resume_sp = saved.first;
		bounds->resume_pc = saved.first ? saved.second : 0;
#if MACHINE_IS_ARM64
		bounds->resume_link = go_saved_link(m, g);
#endif
		if (saved.first >= own.first && saved.first < from)
			from = saved.first;
		set_region(&regions[1], from, own.second, limit);
	}
	if (c_top && sp <= callback_sp && callback_sp - sp < PLAUSIBLE_BYTES)
		return set_region(&regions[0], sp, c_top, limit);
	// The scheduler's recorded bound can lie below the frames that started the thread.
	__u64 top = nearer_top(sp + PLAUSIBLE_BYTES, user_word(user_word(m) + 8) + PAGE_BYTES, sp);
	return set_region(&regions[0], sp,
			  nearer_top(top, stack_top(bounds, sp) ?: sp + BLIND_BYTES, sp), limit);
}

#ifdef __bpf__
#include "abi/zoom.h"

// A goroutine starts with its stack's bounds. They cannot be read while the kernel moves their
// page, as it does to make a huge one, so the map stacks keeps them.
SHARED bool go_place_frame(void *stacks, __u64 goroutine, __u64 sp, struct frame_key *key)
{
	const struct region *known = bpf_map_lookup_elem(stacks, &goroutine);
	struct region stack = {};
	__u64 bounds[2];

	if (READ_USER(bounds, sizeof(bounds), goroutine))
		stack = (struct region){ bounds[0],
					 bounds[1] > bounds[0] ? bounds[1] - bounds[0] : 0 };
	else if (known)
		stack = *known;
	if (sp - stack.address >= stack.bytes)
		return false;
	if (!known || known->address != stack.address || known->bytes != stack.bytes)
		bpf_map_update_elem(stacks, &goroutine, &stack, BPF_ANY);
	*key = (struct frame_key){ goroutine, stack.address + stack.bytes - key->address };
	return true;
}
#endif
