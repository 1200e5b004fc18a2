// Decides which waits get a stack. Sampling has two stages, and both keep totals unbiased.
#pragma once
#include "hint.h"
#include "thread.h"

static __always_inline bool is_always_picked(const struct thread *thread, __u64 length_ns)
{
	return length_ns >= settings.threshold_ns || thread->swept_seq == thread->wait.seq;
}

// First stage, on every wait: one random point in each threshold of time spent in short waits.
// Returns the wait's weight, or 0 if it holds no point.
static __always_inline __u64 pick_wait(struct thread *thread, __u64 length_ns)
{
	__u64 threshold = settings.threshold_ns, weight = 0;

	if (is_always_picked(thread, length_ns))
		return length_ns;
	thread->gap_ns -= (__s64)length_ns;
	for (int i = 0; i < 2 && thread->gap_ns < 0; i++) {
		__u64 phase = bpf_get_prandom_u32() % threshold;
		thread->gap_ns += (__s64)(threshold - thread->phase_ns + phase);
		thread->phase_ns = phase;
		weight += threshold;
	}
	return weight;
}

// Where a thread waits, as nearly as we can tell without unwinding.
static __always_inline __u64 wait_site(struct task_struct *task, const struct thread *thread)
{
	struct pt_regs *regs = user_regs(task);
	return thread->id + (arch_pc(regs) ^ regs->sp << 20) * 0x9e3779b97f4a7c15;
}

// Sets e's site, and the threshold that its process has for such a site.
static __always_inline void classify_wait(struct event *e, struct task_struct *task,
					  const struct thread *thread)
{
	__u64 site = wait_site(task, thread);
	bool idle = !(thread->flags & THREAD_UNINTERRUPTIBLE) &&
		    bpf_map_lookup_elem(&idle_sites, &site);
	__u32 pid = thread->pid;
	struct thresholds *raised = bpf_map_lookup_elem(&thresholds, &pid);

	e->site = site;
	e->threshold_ns = !raised ? settings.threshold_ns : idle ? raised->ns[1] : raised->ns[0];
	if (idle)
		e->flags |= EVENT_IDLE_SITE;
	if (thread->flags & THREAD_AT_LEAST)
		e->flags |= EVENT_AT_LEAST;
	if (thread->flags & THREAD_FIRST_RUN)
		e->flags |= EVENT_FIRST_RUN;
	if (thread->flags & THREAD_UNINTERRUPTIBLE)
		e->flags |= EVENT_UNINTERRUPTIBLE;
}

// Second stage, on picked waits: thins them to a raised threshold. The accumulator counts in
// fractions of the threshold, so its phase stays uniform when the threshold changes.
static __always_inline bool keep_wait(struct event *e, struct thread *thread, __u64 weight_ns)
{
	__u64 length = e->wait.end_ns - e->wait.start_ns, threshold = e->threshold_ns;

	e->weight_ns = weight_ns;
	if (length >= threshold || thread->swept_seq == e->wait.seq) {
		e->flags |= EVENT_EXACT;
		return true;
	}
	if (weight_ns >= threshold)
		return true;

	__u32 *gathered = e->flags & EVENT_IDLE_SITE ? &thread->coarse[1] : &thread->coarse[0];
	__u32 before = *gathered;
	*gathered += (__u32)((weight_ns << 24) / threshold << 8);
	e->weight_ns = threshold;
	return *gathered < before;
}

// Moves a wait that could not be sent into the thread's totals, so that its time still shows.
static __always_inline void lose_wait(const struct event *e, struct thread *thread)
{
	__u64 start = e->wait.start_ns, wake = e->wait.wake_ns, end = e->wait.end_ns;
	__u64 weight = e->weight_ns;

	if (thread->swept_seq == e->wait.seq && thread->swept_ns < end) {
		start = thread->swept_ns; // The sweeps have reported the part before.
		weight = end - start;
	}
	__u64 share = wake > start ? ((wake - start) << 10) / (end - start + 1) : 0;
	__u64 blocked = weight * share >> 10;

	thread->totals.lost_ns[SCHED_BLOCKED] += blocked;
	thread->totals.lost_ns[SCHED_RUNNABLE] += weight - blocked;
}
