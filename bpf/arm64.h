// What the programs need to know about arm64. x86_64.h describes the same functions.
#pragma once
#include "abi/records.h"
#include "kernel.h"

#define TIF_32BIT 22

static __always_inline void arch_copy_regs(__u64 *to, const struct pt_regs *regs)
{
	// The verifier wants each offset to be a constant, and so does relocation.
#define COPY_4(n)                                                 \
	to[n] = regs->regs[n], to[(n) + 1] = regs->regs[(n) + 1], \
	to[(n) + 2] = regs->regs[(n) + 2], to[(n) + 3] = regs->regs[(n) + 3]
	COPY_4(0), COPY_4(4), COPY_4(8), COPY_4(12), COPY_4(16), COPY_4(20), COPY_4(24);
#undef COPY_4
	to[REG_TASK] = regs->regs[REG_TASK];
	to[REG_FP] = regs->regs[REG_FP];
	to[REG_RETURN] = regs->regs[REG_RETURN];
	to[REG_SP] = regs->sp;
	to[REG_PC] = regs->pc;
}

static __always_inline int arch_syscall(const struct pt_regs *regs)
{
	return regs->syscallno;
}

static __always_inline long arch_syscall_result(const struct pt_regs *regs)
{
	return (long)regs->regs[0];
}

static __always_inline __u64 arch_first_argument(const struct pt_regs *regs)
{
	return regs->orig_x0;
}

static __always_inline __u64 arch_second_argument(const struct pt_regs *regs)
{
	return regs->regs[1];
}

static __always_inline __u64 arch_third_argument(const struct pt_regs *regs)
{
	return regs->regs[2];
}

static __always_inline __u64 arch_pc(const struct pt_regs *regs)
{
	return regs->pc;
}

static __always_inline bool arch_in_futex(const struct pt_regs *regs)
{
	return arch_syscall(regs) == 98;
}

static __always_inline bool arch_has_signal(const struct task_struct *task)
{
	return task->thread_info.flags & 1 << 0; // TIF_SIGPENDING
}

static __always_inline bool arch_in_compat_syscall(struct task_struct *task)
{
	return task->thread_info.flags >> TIF_32BIT & 1;
}

static __always_inline bool arch_never_returns(long number, bool compat)
{
	return compat ? number == 1 || number == 248 : number == 93 || number == 94;
}

// A program's first thread sets this register itself, so the kernel knows it only once that thread
// has left the CPU.
static __always_inline __u64 arch_thread_pointer(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

// The upper half is a flag.
static __always_inline int arch_preempt_count(__s64 offset_from_run_queue)
{
	return (int)bpf_get_current_task_btf()->thread_info.preempt_count;
}

static __always_inline bool arch_condition_holds(__u32 condition, __u64 flags)
{
	__u32 negative = flags >> 31 & 1, zero = flags >> 30 & 1, carry = flags >> 29 & 1;
	__u32 overflow = flags >> 28 & 1, at_least = negative ^ overflow ^ 1;
	__u32 truths = zero | carry << 1 | negative << 2 | overflow << 3 | (carry & ~zero) << 4 |
		       at_least << 5 | (at_least & ~zero) << 6;

	return (truths >> (condition / 2) ^ condition) & 1;
}

static __always_inline __u64 arch_flags(const struct pt_regs *regs)
{
	return regs->pstate;
}
