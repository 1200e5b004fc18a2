// Puts events on the rings, with or without the current thread's stack.
#pragma once
#include "shared/user.h"
#include "thread.h"
#include "waited.h"

// With the run-queue lock held, other CPUs may be waiting for us.
#define LOCKED_STACK_BYTES (32 * 1024)
// A CPU may spend this much of its future budget at once.
#define BURST_NS 2000000000ULL
#define BYTES_PER_TOKEN (32 * 1024)

static __always_inline void *this_ring(void)
{
	__u32 index = bpf_get_smp_processor_id() % settings.ring_count;
	return bpf_map_lookup_elem(&rings, &index);
}

// The reader comes by on a timer. Wake it only when the ring starts to fill.
static __always_inline __u64 wakeup_flags(__u64 used, __u64 size)
{
	__u64 mark = settings.ring_bytes / 8;
	return used < mark && used + size >= mark ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __noinline bool send_event(struct event *e)
{
	void *ring = this_ring();
	if (ring) {
		__u64 flags = wakeup_flags(bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA), sizeof(*e));
		if (!bpf_ringbuf_output(ring, e, sizeof(*e), flags))
			return true;
	}
	count_drop(DROP_RING_FULL);
	return false;
}

// How much of the burst this CPU has used up.
static __always_inline __u64 budget_debt_ns(__u64 now)
{
	struct cpu_state *cpu = this_cpu();
	return cpu && cpu->spent_until_ns > now ? cpu->spent_until_ns - now : 0;
}

// User space holds the budget by raising thresholds. This is the hard stop until it has.
static __always_inline bool budget_take(__u64 now)
{
	struct cpu_state *cpu = this_cpu();
	__u64 debt = budget_debt_ns(now);

	if (!cpu || debt > BURST_NS) {
		count_drop(DROP_OVER_BUDGET);
		return false;
	}
	cpu->spent_until_ns = now + debt + settings.token_ns;
	return true;
}

// For stacks that no threshold steers. They must leave room for the waits of other processes.
static __always_inline bool budget_take_spare(__u64 now)
{
	if (budget_debt_ns(now) < BURST_NS / 2)
		return budget_take(now);
	count_drop(DROP_OVER_BUDGET);
	return false;
}

struct copy {
	struct bpf_dynptr to;
	__u64 offset, at, end;
};

// Page by page, because one absent page would fail a larger read. Those arrive as zeroes.
static long copy_page(__u32 step, struct copy *copy)
{
	__u64 bytes = PAGE_BYTES - copy->at % PAGE_BYTES;
	void *slot = bpf_dynptr_data(&copy->to, copy->offset, PAGE_BYTES);

	if (bytes > copy->end - copy->at)
		bytes = copy->end - copy->at;
	opaque(bytes);
	if (!slot || bytes > PAGE_BYTES)
		return 1;
	bpf_probe_read_user(slot, bytes, (void *)copy->at);
	copy->at += bytes;
	copy->offset += bytes;
	return copy->at == copy->end;
}

static __always_inline void copy_region(struct copy *copy, __u64 offset,
					const struct region *region)
{
	copy->offset = offset;
	copy->at = region->address;
	copy->end = region->address + region->bytes;
	if (region->bytes)
		bpf_loop(STACK_BYTES_MAX / PAGE_BYTES + 1, copy_page, copy, 0);
}

// Set from before an event is dated until its stack is sent, in a hook that a tick can interrupt.
static __always_inline void set_sending(struct thread *thread, bool is_sending)
{
	fence();
	thread->is_sending = is_sending;
	fence();
}

// A watermark goes with one stack only, the earliest, or a call would seem to start twice. No run
// is inferred from a perf event's samples.
static __always_inline void take_watermark(struct stack *stack, const struct event *e,
					   struct thread *thread)
{
	stack->watermark = (struct watermark){};
	if (!thread || e->head.type == RECORD_EVENT ||
	    (e->head.type == RECORD_CPU && thread->is_sending))
		return;
	stack->watermark = thread->watermark;
	thread->watermark = (struct watermark){};
}

static __always_inline void fill_stack(void *ctx, struct stack *stack, const struct thread *thread)
{
	struct task_struct *task = bpf_get_current_task_btf();
	long bytes = bpf_get_stack(ctx, stack->kernel, sizeof(stack->kernel), 0);

	stack->kernel_depth = bytes > 0 ? (__u64)bytes / 8 : 0;
	if (thread)
		stack->bounds = thread->bounds;
	arch_copy_regs(stack->regs, user_regs(task));
}

static __always_inline void add_heap_stack(struct copy *copy, struct stack_record *record)
{
	list_heap_frames(record,
			 bpf_dynptr_data(&copy->to,
					 record->event.head.size - sizeof(struct heap_stack),
					 sizeof(struct heap_stack)));
}

// Sends e with the current thread's stack. If there is no room for that, returns false and
// counts nothing. The last quarter of a ring is kept for events without stacks.
static __noinline bool try_send_stack(void *ctx, struct event *e, struct thread *thread,
				      bool has_interpreter)
{
	const struct region *regions = e->plan;
	__u64 first = region_room(&regions[0]);
	__u64 size = sizeof(struct stack_record) + first + region_room(&regions[1]) +
		     (has_interpreter ? sizeof(struct heap_stack) : 0);
	void *ring = this_ring();
	if (!ring)
		return false;
	__u64 used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	if (used + size > settings.ring_bytes / 4 * 3)
		return false;

	struct copy copy;
	bpf_ringbuf_reserve_dynptr(ring, size, 0, &copy.to);
	struct stack_record *record = bpf_dynptr_data(&copy.to, 0, sizeof(*record));
	if (!record) {
		bpf_ringbuf_discard_dynptr(&copy.to, BPF_RB_NO_WAKEUP);
		return false;
	}
	take_watermark(&record->stack, e, thread);
	record->event = *e;
	record->event.head.size = size;
	record->event.flags |= EVENT_STACK;
	record->stack.regions[0] = regions[0];
	record->stack.regions[1] = regions[1];
	fill_stack(ctx, &record->stack, thread);
	copy_code(&record->stack, e->syscall);
	if (e->flags & EVENT_WAITED)
		copy_waited(&record->stack.waited, SEARCH_AT_RESUME);
	copy_region(&copy, sizeof(*record), &regions[0]);
	copy_region(&copy, sizeof(*record) + first, &regions[1]);
	if (has_interpreter)
		add_heap_stack(&copy, record);
	bpf_ringbuf_submit_dynptr(&copy.to, wakeup_flags(used, size));
	return true;
}

// Sends e with the stack of the current thread, of which at most limit bytes are copied.
static __always_inline bool send_stack(void *ctx, struct event *e, struct thread *thread,
				       __u64 limit)
{
	struct region *regions = e->plan;

	read_bounds(&thread->bounds, bpf_get_current_task_btf(), thread, limit);
	bool has_interpreter = plan_stack(e, &thread->bounds);
	if (!try_send_stack(ctx, e, thread, has_interpreter)) {
		count_drop(DROP_RING_FULL);
		return false;
	}
	thread->last_stack_ns = e->head.time_ns;

	struct cpu_state *cpu = this_cpu();
	if (cpu && (e->head.type == RECORD_WAIT || budget_debt_ns(e->head.time_ns) < BURST_NS / 2))
		cpu->spent_until_ns += regions[0].bytes / BYTES_PER_TOKEN * settings.token_ns;
	return true;
}
