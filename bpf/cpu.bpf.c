// On-CPU samples from a cpu-clock event on each CPU.
#include "send.h"

// The time since this CPU's last tick: the timer skips periods when it runs late, and user
// space varies the period. A gap that the thread cannot have filled counts as one period.
static __always_inline __u64 tick_weight(__u64 gap_ns, __u64 running_ns)
{
	return gap_ns > running_ns + 3 * settings.period_ns ? settings.period_ns : gap_ns;
}

// Softirqs that run on an idle CPU are real work that belongs to no thread.
static __noinline void send_idle_softirq(void *ctx, struct event *e, __u64 now, __u64 gap_ns)
{

	__builtin_memset(e, 0, sizeof(*e));
	e->head.type = RECORD_CPU;
	e->head.cpu = bpf_get_smp_processor_id();
	e->head.time_ns = now;
	e->flags = EVENT_KERNEL_THREAD | EVENT_NO_USER | EVENT_SOFTIRQ;
	e->syscall = -1;
	e->weight_ns = tick_weight(gap_ns, 0);
	if (!try_send_stack(ctx, e, NULL))
		count_drop(DROP_RING_FULL);
}

SEC("perf_event")
int on_tick(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu();
	struct event e;

	if (!cpu)
		return 0;
	__u64 now = bpf_ktime_get_ns(), gap = now - cpu->tick_ns;
	cpu->tick_ns = now;
	read_holder(&cpu->ticked, task);

	if (!task->pid) {
		if (settings.scope == SCOPE_HOST && arch_in_softirq())
			send_idle_softirq(ctx, &e, now, gap);
		return 0;
	}
	struct thread *thread = thread_get(task);
	if (!thread)
		return 0;

	event_init(&e, task, thread, RECORD_CPU, now);
	e.weight_ns = tick_weight(gap, now - thread->since_ns);
	if (arch_in_softirq())
		e.flags |= EVENT_SOFTIRQ;
	if (!send_stack(ctx, &e, thread, STACK_BYTES_MAX))
		thread->totals.lost_ns[SCHED_RUNNING] += e.weight_ns;
	return 0;
}
