// Reading a thread's memory, for the code that runs both in BPF and in the helpers that look at
// sleeping threads from outside.
#pragma once
#include "abi/records.h"

// READ_USER is true on success. LOOP stops when step returns 1.
#ifdef __bpf__
#include "kernel.h"
#define READ_USER(to, bytes, address) (!bpf_probe_read_user(to, bytes, (void *)(address)))
#define LOOP(limit, step, context) bpf_loop(limit, step, context, 0)
#else
#include "proc/remote.h"
#define READ_USER remote_read
#define LOOP(limit, step, context) for (__u32 i = 0; i < (limit) && !step(i, context); i++)
#endif

#define SHARED static inline __attribute__((always_inline))

// What cannot be read stays zeroes. The next page may not be there.
SHARED void copy_code(struct stack *stack, int syscall)
{
	__u64 pc = stack->regs[REG_PC];

	__builtin_memset(stack->code, 0, CODE_BYTES);
	if (syscall < 0 && !READ_USER(stack->code, CODE_BYTES, pc))
		(void)READ_USER(stack->code, -pc & (CODE_BYTES - 1), pc);
}
