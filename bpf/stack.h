// Finds the used part of a thread's user stack.
#pragma once
#include "thread.h"

// Copied when nothing says where the stack ends.
#define BLIND_BYTES (16 * 1024)
// A top further above sp than this belongs to some other stack.
#define PLAUSIBLE_BYTES (8 * 1024 * 1024)
// The largest signal frame, with AMX state, is about 11 KiB.
#define SIGFRAME_SEARCH_STEPS (12 * 1024 / 16)

static __always_inline __u64 nearer_top(__u64 best, __u64 top, __u64 sp)
{
	return top - sp < best - sp ? top : best;
}

static __noinline __u64 stack_top(struct task_struct *task, const struct thread *thread, __u64 sp)
{
	struct mm_struct *mm = task->mm;
	__u64 none = sp + PLAUSIBLE_BYTES;
	__u64 top = nearer_top(none, mm ? mm->start_stack : 0, sp);

	top = nearer_top(top, thread->stack_top, sp);
	top = nearer_top(top, arch_thread_pointer(task), sp);
	return top == none ? sp + BLIND_BYTES : top;
}

// Returns whether it had to leave something out.
static __always_inline bool set_region(struct region *region, __u64 sp, __u64 top, __u64 limit)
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

	if (at < search->base || bpf_probe_read_user(words, sizeof(words), (void *)at))
		return 1;
	if (words[0] != search->base || words[SIGFRAME_SIZE_AFTER_BASE / 8] != search->size)
		return 0;
	bpf_probe_read_user(&search->sp, 8, (void *)(at + SIGFRAME_SP_AFTER_BASE));
	return 1;
}

// Chooses what to copy of the current thread's stack. On an alternate signal stack that
// includes the stack that the signal interrupted. Returns whether the limit cut it.
static __noinline bool plan_regions(struct region regions[2], struct task_struct *task,
				    const struct thread *thread, __u64 limit)
{
	struct sigframe_search search = { .base = task->sas_ss_sp, .size = task->sas_ss_size };
	__u64 sp = user_regs(task)->sp;

	if (sp - search.base >= search.size)
		return set_region(&regions[0], sp, stack_top(task, thread, sp), limit);

	bool capped = set_region(&regions[0], sp, search.base + search.size, limit);
	bpf_loop(SIGFRAME_SEARCH_STEPS, sigframe_step, &search, 0);
	if (search.sp)
		capped |= set_region(&regions[1], search.sp, stack_top(task, thread, search.sp),
				     limit);
	return capped;
}
