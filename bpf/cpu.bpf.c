// On-CPU samples from a cpu-clock event on each CPU.
#include "context.h"
#include "send.h"

#define MAX_STOLEN_NS 10000000000ull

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
	if (!try_send_stack(ctx, e, NULL, false))
		count_drop(DROP_RING_FULL);
}

// The kernel knows how much time a hypervisor has taken from this CPU, though not when. Ticks are
// marked until they add up to that. A longer gap means that the clock was not running.
static __always_inline bool is_stolen(struct cpu_state *cpu, struct task_struct *task, __u64 gap_ns)
{
	struct rq *queue = NULL;

	if (!bpf_core_field_exists(task->se.cfs_rq) ||
	    !bpf_core_field_exists(queue->prev_steal_time))
		return false;
	__u64 stolen_ns = BPF_CORE_READ(task, se.cfs_rq, rq, prev_steal_time);
	__s64 owed_ns = (__s64)(stolen_ns - cpu->stolen_ns);
	if (!cpu->stolen_ns || gap_ns > MAX_STOLEN_NS) {
		cpu->stolen_ns = stolen_ns;
		return false;
	}
	if (owed_ns < (__s64)gap_ns / 2)
		return false;
	cpu->stolen_ns += gap_ns;
	return true;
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
	bool was_stolen = is_stolen(cpu, task, gap);

	if (!task->pid) {
		if (settings.scope == SCOPE_HOST && is_softirq(interrupt_context()))
			send_idle_softirq(ctx, &e, now, gap);
		return 0;
	}
	struct thread *thread = thread_get(task);
	if (!thread)
		return 0;

	event_init(&e, task, thread, RECORD_CPU, now);
	e.weight_ns = tick_weight(gap, now - thread->since_ns);
	if (is_softirq(interrupt_context()))
		e.flags |= EVENT_SOFTIRQ;
	e.flags |= was_stolen * EVENT_STOLEN;
	if (!send_stack(ctx, &e, thread, STACK_BYTES_MAX))
		thread->totals.lost_ns[SCHED_RUNNING] += e.weight_ns;
	return 0;
}
