// Reads the kernel's structures through pointers that the verifier knows nothing of.
#pragma once
#include "maps.h"

// From Linux 6.2 on. The verifier replaces the call with a move, and guards each load from its
// result.
extern void *bpf_rdonly_cast(const void *address, __u32 type_id) __ksym __weak;

// 0 if it cannot be read. A guarded load takes a seventh of the helper's instructions. The cast is
// to a struct that starts with a number, so that the verifier takes no result for a pointer.
static __always_inline __u64 kernel_number(const void *address, __u32 bytes)
{
	__u64 number = 0;

	if (!settings.can_cast) {
		bpf_probe_read_kernel(&number, bytes, address);
		return number;
	}
	const void *at = bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct pt_regs));
	return bytes == 8 ? *(const __u64 *)at :
	       bytes == 4 ? *(const __u32 *)at :
	       bytes == 2 ? *(const __u16 *)at :
			    *(const __u8 *)at;
}

#define KERNEL_READ_1(p, a) ((typeof((p)->a))kernel_number((const void *)&(p)->a, sizeof((p)->a)))
#define KERNEL_READ_2(p, a, b) KERNEL_READ_1(KERNEL_READ_1(p, a), b)
#define THIRD(a, b, c, ...) c
// As BPF_CORE_READ, for up to two members. It is for loops: each use makes loading slower, as the
// verifier moves the whole program to remove the branch that is not taken.
#define KERNEL_READ(p, ...) THIRD(__VA_ARGS__, KERNEL_READ_2, KERNEL_READ_1)(p, __VA_ARGS__)

// For each pointer that is loaded from a task that it trusts, the verifier searches all of the
// kernel's types four times, on every path. This spares it that, and takes no stack on Linux 6.1.
static __always_inline struct task_struct *untrusted(struct task_struct *task)
{
	return settings.can_cast ?
		       bpf_rdonly_cast(task, bpf_core_type_id_kernel(struct task_struct)) :
		       task;
}
