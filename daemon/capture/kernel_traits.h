// What the running kernel has, by its type information alone.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define BTF_PATH "/sys/kernel/btf/vmlinux"

typedef struct {
	bool has_btf; // without it, the rest is zeroes
	bool has_needed_helpers;
	bool has_hardened_usercopy;
	bool has_exit_tracepoint; // sched_exit_tp
	bool can_cast;		  // this and the next are for struct settings
	int64_t preempt_count_offset;
} KernelTraits;

// Read once, since that is five megabytes.
const KernelTraits *kernel_traits(void);
