// A thread's user registers, whatever the processor.
#pragma once
#include "abi/machine.h"

#if MACHINE_IS_ARM64
#include "arm64.h"
#else
#include "x86_64.h"
#endif

static __always_inline struct pt_regs *user_regs(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

// The futex calls that glibc makes for a plain, a robust and a priority-inheriting mutex.
static __always_inline bool arch_may_wait_for_mutex(const struct pt_regs *regs)
{
	enum { WAIT = 0, LOCK_PI = 6, WAIT_BITSET = 9, LOCK_PI2 = 13, CONTENDED = 2 };
	__u32 operation = arch_second_argument(regs) & 0x7f, expected = arch_third_argument(regs);

	return arch_in_futex(regs) && (operation == LOCK_PI || operation == LOCK_PI2 ||
				       ((operation == WAIT || operation == WAIT_BITSET) &&
					(expected == CONTENDED || expected >> 31)));
}
