// Where a thread's state is kept. The kernel's lookup of task storage would be a fifth of what a
// switch costs, so a thread takes the slot that its task's address leads to, if that is free. Only
// the others get storage.
#pragma once
#include "maps.h"

struct thread_slot {
	__u64 task; // its address; 0 while the slot is free
	struct thread thread;
};

// User space sizes it.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct thread_slot);
} thread_slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

static __always_inline struct thread_slot *slot_of(struct task_struct *task)
{
	__u32 low;

	// The verifier lets no pointer be multiplied, but takes half of one for a number.
	asm volatile("%0 = %1" : "=w"(low) : "w"((__u32)(__u64)task));
	__u32 index = (__u64)(low * 0x9e3779b1) * settings.thread_slots >> 32;
	return bpf_map_lookup_elem(&thread_slots, &index);
}

static __always_inline struct thread *thread_find(struct task_struct *task)
{
	struct thread_slot *slot = slot_of(task);

	if (slot && slot->task == (__u64)task)
		return &slot->thread;
	// On most hosts, most switches are to or from the idle task, which never has any.
	return task->pid ? bpf_task_storage_get(&threads, task, 0, 0) : NULL;
}

// All zeroes, or NULL if memory is short. Never call this from a scheduler hook: before 6.4 it
// allocates, and under the run-queue lock that can deadlock.
static __always_inline struct thread *thread_allocate(struct task_struct *task)
{
	struct thread_slot *slot = slot_of(task);

	if (!slot || __sync_val_compare_and_swap(&slot->task, 0, (__u64)task))
		return bpf_task_storage_get(&threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	__builtin_memset(&slot->thread, 0, sizeof(slot->thread));
	return &slot->thread;
}

// The kernel frees storage with its task.
static __always_inline void thread_release(struct task_struct *task)
{
	struct thread_slot *slot = slot_of(task);

	if (!slot || slot->task != (__u64)task)
		return;
	slot->thread.since_ns = 0;
	fence();
	slot->task = 0;
}
