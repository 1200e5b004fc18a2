// What the programs need to know about x86-64.
#pragma once
#include "kernel.h"
#include "records.h"

#define TS_COMPAT 0x2
// This flag shares the word of the preempt count.
#define NEED_RESCHED (1u << 31)

static __always_inline struct pt_regs *user_regs(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline void arch_copy_regs(__u64 *to, const struct pt_regs *regs)
{
	to[0] = regs->ax;
	to[1] = regs->dx;
	to[2] = regs->cx;
	to[3] = regs->bx;
	to[4] = regs->si;
	to[5] = regs->di;
	to[6] = regs->bp;
	to[7] = regs->sp;
	to[8] = regs->r8;
	to[9] = regs->r9;
	to[10] = regs->r10;
	to[11] = regs->r11;
	to[12] = regs->r12;
	to[13] = regs->r13;
	to[14] = regs->r14;
	to[15] = regs->r15;
	to[16] = regs->ip;
}

// Interrupts and faults store -1 here.
static __always_inline int arch_syscall(const struct pt_regs *regs)
{
	return (int)regs->orig_ax;
}

static __always_inline long arch_syscall_result(const struct pt_regs *regs)
{
	return (long)regs->ax;
}

static __always_inline __u64 arch_first_argument(const struct pt_regs *regs)
{
	return regs->di;
}

static __always_inline bool arch_in_futex(const struct pt_regs *regs)
{
	return arch_syscall(regs) == 202;
}

// The futex calls that glibc makes for a plain, a robust and a priority-inheriting mutex.
static __always_inline bool arch_may_wait_for_mutex(const struct pt_regs *regs)
{
	enum { WAIT = 0, LOCK_PI = 6, WAIT_BITSET = 9, LOCK_PI2 = 13, CONTENDED = 2 };
	__u32 operation = regs->si & 0x7f, expected = regs->dx;

	return arch_in_futex(regs) && (operation == LOCK_PI || operation == LOCK_PI2 ||
				       ((operation == WAIT || operation == WAIT_BITSET) &&
					(expected == CONTENDED || expected >> 31)));
}

static __always_inline bool arch_in_compat_syscall(struct task_struct *task)
{
	return task->thread_info.status & TS_COMPAT;
}

static __always_inline bool arch_never_returns(long number, bool compat)
{
	return compat ? number == 1 || number == 252 : number == 60 || number == 231;
}

// glibc and musl keep the thread's control block just above its stack.
static __always_inline __u64 arch_thread_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}

extern const int __preempt_count __ksym __weak;
extern const struct pcpu_hot pcpu_hot __ksym __weak;

// -1 if the kernel does not tell.
static __always_inline int arch_preempt_count(void)
{
	if (&pcpu_hot)
		return ((struct pcpu_hot *)bpf_this_cpu_ptr(&pcpu_hot))->preempt_count & ~NEED_RESCHED;
	if (&__preempt_count)
		return *(int *)bpf_this_cpu_ptr(&__preempt_count) & ~NEED_RESCHED;
	return -1;
}

static __always_inline bool arch_in_softirq(void)
{
	int count = arch_preempt_count();
	return count > 0 && count & SOFTIRQ_SERVING;
}
