// Finds the used part of a thread's user stack.
#pragma once
#include "runtimes/dispatch.h"

// A signal frame holds the alternate stack's base, and then its size.
#define SIGFRAME_SIZE_AFTER_BASE 16

// A frame can have this much that it never touched.
#define MAX_HOLE_BYTES (64 * 1024)
// The largest signal frame, with AMX state, is about 11 KiB.
#define SIGFRAME_SEARCH_STEPS (12 * 1024 / 16)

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

SHARED bool plan_own_stack(struct region regions[2], const struct bounds *bounds)
{
	__u64 sp = bounds->sp, top = find_top(bounds, sp);
	__u64 above = bounds->lent.address + bounds->lent.bytes;

	if (!bounds->lent.bytes || bounds->lent.address <= sp || above >= top)
		return set_region(&regions[0], sp, top, bounds->limit);
	return set_region(&regions[0], sp, bounds->lent.address, bounds->limit) |
	       (int)set_region(&regions[1], above, top, bounds->limit);
}

// Chooses what to copy of a thread's stack. On an alternate signal stack that
// includes the stack that the signal interrupted. Returns whether the limit cut it.
SHARED bool plan_regions(struct region regions[2], struct bounds *bounds)
{
	struct sigframe_search search = { bounds->alternate_base, bounds->alternate_size, 0 };
	__u64 sp = bounds->sp, limit = bounds->limit;

	if (sp - search.base >= search.size) {
		int is_cut = plan_task_stacks(regions, bounds);
		return is_cut >= 0 ? is_cut : plan_own_stack(regions, bounds);
	}

	bool capped = set_region(&regions[0], sp, search.base + search.size, limit);
	LOOP(SIGFRAME_SEARCH_STEPS, sigframe_step, &search);
	if (search.sp)
		capped |= set_region(&regions[1], search.sp, find_top(bounds, search.sp), limit);
	return capped;
}
