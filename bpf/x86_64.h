// What the programs need to know about x86-64.
#pragma once
#include "kernel.h"
#include "records.h"

#define TS_COMPAT 0x2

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

static __always_inline bool arch_in_softirq(void)
{
	if (&pcpu_hot)
		return ((struct pcpu_hot *)bpf_this_cpu_ptr(&pcpu_hot))->preempt_count &
		       SOFTIRQ_SERVING;
	if (&__preempt_count)
		return *(int *)bpf_this_cpu_ptr(&__preempt_count) & SOFTIRQ_SERVING;
	return false;
}
