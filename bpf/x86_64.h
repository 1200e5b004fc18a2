// What the programs need to know about x86-64.
#pragma once
#include "abi/records.h"
#include "kernel.h"

#define TS_COMPAT 0x2
// This flag shares the word of the preempt count.
#define NEED_RESCHED (1u << 31)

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

static __always_inline __u64 arch_second_argument(const struct pt_regs *regs)
{
	return regs->si;
}

static __always_inline __u64 arch_third_argument(const struct pt_regs *regs)
{
	return regs->dx;
}

static __always_inline __u64 arch_pc(const struct pt_regs *regs)
{
	return regs->ip;
}

static __always_inline bool arch_in_futex(const struct pt_regs *regs)
{
	return arch_syscall(regs) == 202;
}

static __always_inline bool arch_has_signal(const struct task_struct *task)
{
	return task->thread_info.flags & 1 << 2; // TIF_SIGPENDING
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

// -1 if the kernel does not tell. A symbol for the variable would need CONFIG_KALLSYMS_ALL, so it
// is found by its distance from another of this CPU's.
static __always_inline int arch_preempt_count(__s64 offset_from_run_queue)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	int count;

	if (!offset_from_run_queue || !bpf_core_field_exists(task->se.cfs_rq))
		return -1;
	char *queue = (char *)BPF_CORE_READ(task, se.cfs_rq, rq);
	return bpf_probe_read_kernel(&count, sizeof(count), queue + offset_from_run_queue) ?
		       -1 :
		       (int)(count & ~NEED_RESCHED);
}

// Of a condition in a jump's opcode. The even ones are listed, and each odd one is the opposite of
// the one before it.
static __always_inline bool arch_condition_holds(__u32 condition, __u64 flags)
{
	__u32 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	__u32 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	__u32 truths = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
		       parity << 5 | less << 6 | (less | zero) << 7;

	return (truths >> (condition / 2) ^ condition) & 1;
}

static __always_inline __u64 arch_flags(const struct pt_regs *regs)
{
	return regs->flags;
}
