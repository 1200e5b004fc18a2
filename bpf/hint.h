// A small table by tid, which spares the hooks of a wake-up the lookup of the sleeper's storage.
// Threads can take each other's place in it, and then go the long way.
#pragma once
#include "maps.h"

#define HINTS 16384
#define HINT_TID_BITS 22
#define HINT_TID_MASK ((1 << HINT_TID_BITS) - 1)
#define HINT_NS_SHIFT 10

struct hint wait_hints[HINTS];

// Neighbouring tids get separate cache lines.
static __always_inline struct hint *hint_of(__u32 tid)
{
	struct hint *hint = &wait_hints[tid * 3 % HINTS];

	opaque(hint); // Or it would be worked out again for each field.
	return hint;
}

static __always_inline void hint_write(struct task_struct *task, const struct thread *thread,
				       __u64 now)
{
	__s64 threshold = (__s64)settings.threshold_ns;
	__s64 left = thread->gap_ns < threshold ? thread->gap_ns : threshold;
	__u32 tid = task->pid, tick = bpf_jiffies64();
	struct hint *hint = hint_of(tid);

	hint->tick = left > (__s64)settings.tick_ns ? tick : tick - 1;
	hint->sleeper = (now + left) >> HINT_NS_SHIFT << HINT_TID_BITS | tid;
}

// Tells most short waits without reading the clock. A late tick can cost a wait its waker, but not
// its time.
static __always_inline bool hint_is_recent(struct task_struct *task, __u32 tick)
{
	__u32 tid = task->pid;
	const struct hint *hint = hint_of(tid);

	return hint->tick == tick && (hint->sleeper & HINT_TID_MASK) == tid;
}

// The time in a hint wraps around after 52 days.
static __always_inline bool hint_is_too_short(struct task_struct *task)
{
	__u32 tid = task->pid;
	__u64 sleeper = hint_of(tid)->sleeper;

	if ((sleeper & HINT_TID_MASK) != tid)
		return false;
	__u64 left = sleeper - (((bpf_ktime_get_ns() >> HINT_NS_SHIFT) + 1) << HINT_TID_BITS);
	return left >> HINT_TID_BITS << HINT_NS_SHIFT < settings.threshold_ns;
}

// Returns whether there was room for it. The waker's reading of the clock will not do here: the
// kernel's own statistics count the time since then as blocked.
static __always_inline bool hint_note_wakeup(struct task_struct *task)
{
	__u32 tid = task->pid;
	struct hint *hint = hint_of(tid);

	if ((hint->sleeper & HINT_TID_MASK) != tid ||
	    __sync_val_compare_and_swap(&hint->woken, 0, tid))
		return false;
	hint->cpu = task->thread_info.cpu;
	hint->wake_ns = bpf_ktime_get_ns();
	return true;
}

// Whether a thread that its storage calls blocked has been woken. The time can be an earlier
// wait's, while the new one is being written or if a switch was missed.
static __always_inline bool hint_has_woken(const struct hint *hint, __u32 tid,
					   const struct thread *thread)
{
	return hint->woken == tid && thread->state == SCHED_BLOCKED &&
	       hint->wake_ns >= thread->since_ns;
}
