// Finds the used part of a thread's user stack.
#pragma once
#include "go.h"

// A leaf may use this much below sp.
#define RED_ZONE 128
// A signal frame holds the alternate stack's base, and then its size.
#define SIGFRAME_SIZE_AFTER_BASE 16

// Copied of one of Go's stacks when nothing says how much of it is in use.
#define BLIND_BYTES (16 * 1024)
// A frame can have this much that it never touched.
#define MAX_HOLE_BYTES (64 * 1024)
// A top further above sp than this belongs to some other stack.
#define PLAUSIBLE_BYTES (8 * 1024 * 1024)
// The largest signal frame, with AMX state, is about 11 KiB.
#define SIGFRAME_SEARCH_STEPS (12 * 1024 / 16)

SHARED __u64 nearer_top(__u64 best, __u64 top, __u64 sp)
{
	return top - sp < best - sp ? top : best;
}

SHARED __u64 stack_top(const struct bounds *bounds, __u64 sp)
{
	__u64 none = sp + PLAUSIBLE_BYTES;
	__u64 top = nearer_top(none, bounds->first_sp, sp);

	top = nearer_top(top, bounds->clone_sp, sp);
	top = nearer_top(top, bounds->thread_pointer, sp);
	return top == none ? 0 : top;
}

struct top_search {
	__u64 at, top;
};

static long top_step(__u32 step, struct top_search *search)
{
	__u8 byte;

	search->at += PAGE_BYTES;
	if (READ_USER(&byte, 1, search->at))
		search->top = search->at + PAGE_BYTES;
	return search->at > search->top + MAX_HOLE_BYTES;
}

// Nothing says where a fiber's stack ends, but what it uses is in memory. The page after that
// lets the unwinder see that there is no more.
SHARED __u64 find_top(const struct bounds *bounds, __u64 sp)
{
	struct top_search search = { sp & -(__u64)PAGE_BYTES, (sp | (PAGE_BYTES - 1)) + 1 };
	__u64 top = stack_top(bounds, sp);

	if (top)
		return top;
	LOOP(STACK_BYTES_MAX / PAGE_BYTES, top_step, &search);
	return search.top + PAGE_BYTES;
}

// Returns whether it had to leave something out.
SHARED bool set_region(struct region *region, __u64 sp, __u64 top, __u64 limit)
{
	__u64 start = (sp - RED_ZONE) & ~7ULL;
	__u64 bytes = (top - start + 15) & ~7ULL;

	region->address = start;
	region->bytes = bytes > limit ? limit : bytes;
	return bytes > limit;
}

struct sigframe_search {
	__u64 base, size, sp;
};

static long sigframe_step(__u32 step, struct sigframe_search *search)
{
	__u64 at = ((search->base + search->size) & ~15ULL) - (step + 2) * 16ULL;
	__u64 words[SIGFRAME_SIZE_AFTER_BASE / 8 + 1];

	if (at < search->base || !READ_USER(words, sizeof(words), at))
		return 1;
	if (words[0] != search->base || words[SIGFRAME_SIZE_AFTER_BASE / 8] != search->size)
		return 0;
	(void)READ_USER(&search->sp, 8, at + SIGFRAME_SP_AFTER_BASE);
	return 1;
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

// Chooses what to copy of a thread's stack. On an alternate signal stack that
// includes the stack that the signal interrupted. Returns whether the limit cut it.
SHARED bool plan_regions(struct region regions[2], struct bounds *bounds)
{
	struct sigframe_search search = { bounds->alternate_base, bounds->alternate_size, 0 };
	__u64 sp = bounds->sp, limit = bounds->limit;

	if (sp - search.base >= search.size) {
		__u64 m = go_machine(bounds);
		return m ? plan_go(regions, bounds, m) :
			   set_region(&regions[0], sp, find_top(bounds, sp), limit);
	}

	bool capped = set_region(&regions[0], sp, search.base + search.size, limit);
	LOOP(SIGFRAME_SEARCH_STEPS, sigframe_step, &search);
	if (search.sp)
		capped |= set_region(&regions[1], search.sp, find_top(bounds, search.sp), limit);
	return capped;
}
