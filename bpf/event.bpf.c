// Samples of the perf events that `record -e` asks for. The daemon does not load this.
#include "send.h"

#define REPORT_GAP_NS 1000000

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, MAX_EVENTS);
	__type(key, __u32);
	__type(value, struct meter);
} meters SEC(".maps");

// How many events this sample stands for, or 0 if it is not time for one. Software events all
// come here. Counting only those in scope keeps totals exact, and an uneven gap keeps two threads
// that take turns from always having the sample fall on the same one.
static __always_inline __u64 events_due(struct meter *meter)
{
	if (!meter->sees_each)
		return meter->period;
	__u64 count = ++meter->count;
	if (count < meter->due)
		return 0;
	meter->count = 0;
	meter->due = meter->period - meter->period / 2 +
		     bpf_get_prandom_u32() % (meter->period | 1);
	return count;
}

static __always_inline bool send_sample(void *ctx, struct event *e, struct thread *thread,
					__u64 limit)
{
	if (!budget_take_spare(e->head.time_ns))
		return false;
	read_bounds(&thread->bounds, bpf_get_current_task_btf(), thread, limit);
	if (try_send_stack(ctx, e, thread, plan_stack(e, &thread->bounds)))
		return true;
	count_drop(DROP_RING_FULL);
	return false;
}

// The kernel does not count the times that it skips a perf event's program, but the event's own
// count shows them. That starts anew when a CPU has been offline.
static __always_inline void count_skipped(void *ctx, struct meter *meter)
{
	struct bpf_perf_event_value value;
	struct cpu_state *cpu = this_cpu();

	if (!cpu || bpf_perf_prog_read_value(ctx, &value, sizeof(value)))
		return;
	if (value.counter > meter->seen + 1)
		__sync_fetch_and_add(&cpu->skipped_events, value.counter - meter->seen - 1);
	meter->seen = value.counter;
}

SEC("perf_event")
int on_perf_event(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 index = bpf_get_attach_cookie(ctx);
	struct meter *meter = bpf_map_lookup_elem(&meters, &index);
	struct thread *thread = thread_get(task);
	struct event e;

	if (meter && meter->sees_each)
		count_skipped(ctx, meter);
	if (!meter || !thread)
		return 0;
	__u64 count = events_due(meter);
	if (!count)
		return 0;
	__u64 now = bpf_ktime_get_ns();
	event_init(&e, task, thread, RECORD_EVENT, now);
	// It zeroes the times if it fails, which reads as not multiplexed.
	bpf_perf_prog_read_value(ctx, (void *)&e.reading, sizeof(e.reading));
	e.reading.count = count;
	e.metric = meter->metric;
	if (!send_sample(ctx, &e, thread,
			 meter->in_scheduler ? LOCKED_STACK_BYTES : STACK_BYTES_MAX))
		meter->unsent += count;

	// Events that got no stack still count, in a few records that cannot flood the ring.
	if (meter->unsent && now - meter->reported_ns > REPORT_GAP_NS) {
		meter->reported_ns = now;
		e.reading.count = meter->unsent;
		if (send_event(&e))
			meter->unsent = 0;
	}
	return 0;
}
