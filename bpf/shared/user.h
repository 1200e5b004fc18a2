// Reading a thread's memory, for the code that runs both in BPF and in the helpers that look at
// sleeping threads from outside.
#pragma once
#include "abi/records.h"

#include <stdbool.h>

// READ_USER is true on success. LOOP stops when step returns 1.
#ifdef __bpf__
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#define READ_USER(to, bytes, address) (!bpf_probe_read_user(to, bytes, (void *)(address)))
#define LOOP(limit, step, context) bpf_loop(limit, step, context, 0)
#else
// From the process that proc/remote.h has set. Stops at the first page that is not mapped, and is
// then false.
bool remote_read(void *to, unsigned long bytes, __u64 address);
#define READ_USER remote_read
#define LOOP(limit, step, context) for (__u32 i = 0; i < (limit) && !step(i, context); i++)
#endif

#define SHARED static inline __attribute__((always_inline))

// 0 if it cannot be read.
SHARED __u64 user_word(__u64 address)
{
	enum { LOWEST_POINTER = 0x10000 };
	__u64 word = 0;

	if (address >= LOWEST_POINTER) // A fault costs ten times as much as this test.
		(void)READ_USER(&word, sizeof(word), address);
	return word;
}

// What cannot be read stays zeroes. The next page may not be there.
SHARED void copy_code(struct stack *stack, int syscall)
{
	__u64 pc = stack->regs[REG_PC];

	__builtin_memset(stack->code, 0, CODE_BYTES);
	if (syscall < 0 && !READ_USER(stack->code, CODE_BYTES, pc))
		(void)READ_USER(stack->code, -pc & (CODE_BYTES - 1), pc);
}
