// State that the programs share.
#pragma once
#include "abi/records.h"
#include "kernel.h"

const volatile struct settings settings = {};

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum thread_flags {
	THREAD_AT_LEAST = 1 << 0,  // the current wait began before we watched
	THREAD_NO_RESUME = 1 << 1, // no resume hook will run after it
	THREAD_HAS_STACK = 1 << 2, // its stack was sent as it began
	THREAD_FIRST_RUN = 1 << 3,
	THREAD_UNINTERRUPTIBLE = 1 << 4,
	THREAD_THROTTLED = 1 << 5,
};

// Who ended a wait.
struct waker {
	__u64 seq; // of that wait
	__u64 id, waking_ns;
	__u64 flags; // event_flags
};

// Only threads in scope have one, so the hooks need no other filter.
struct thread {
	__u32 changes; // odd while the scheduler hooks write, so that the sweep can retry
	__u32 state;
	__u64 since_ns;
	struct totals totals; // up to since_ns
	struct wait wait;     // the current or the last one
	__u32 flags;
	__u32 exec_id;

	__u64 pending_ns; // weight of the last wait, if it was picked and not yet sent
	__u64 pending_site;
	__s64 gap_ns;	// waiting time left until the next sampling point
	__u64 phase_ns; // that point's place within its threshold
	__u64 preempt_debt_ns;
	__u32 coarse[2]; // fractions of a raised threshold gathered so far
	__u64 swept_seq;
	__u64 swept_ns;

	struct waker waker;
	struct holder rival; // for the pending wait
	__u64 wait_object;   // the first argument of the syscall that it last waited in
	__u64 queued_cpu;

	struct watermark watermark;
	__u64 last_stack_ns;
	__u64 syscall_ns; // of a call that the CPU no longer holds
	__u32 syscall;
	__u32 idle_sp; // the low half of its stack pointer where it last waited for work

	// Kept here because a dying task loses its pids before its last switch.
	__u64 id, process_id, parent_id, start_ns;
	__u32 pid, tid;
	__u32 memory_flag; // EVENT_PARENTS_MEMORY, or 0
	__u32 is_sending;
	__u64 stack_top;      // as given to clone
	struct bounds bounds; // of the stack that is being sent
};

// User space creates the rings and gives this map their shape.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, MAX_RINGS);
	__uint(key_size, 4);
	__uint(value_size, 4);
} rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpus SEC(".maps");

// User space sizes this and the next.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, struct thresholds);
} thresholds SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, __u8);
} idle_sites SEC(".maps");

// On a process's first thread. The kernel frees it with that, so there is no limit and no eviction.
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct interpreter);
} interpreters SEC(".maps");

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 zero = 0;
	return bpf_map_lookup_elem(&cpus, &zero);
}

static __always_inline void count_drop(enum drop reason)
{
	struct cpu_state *cpu = this_cpu();
	if (cpu)
		__sync_fetch_and_add(&cpu->drops[reason], 1); // Interrupts can nest handlers.
}
