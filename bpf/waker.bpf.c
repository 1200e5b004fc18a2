// Who ends a wait, and from where. Only for the waits that sampling is about to keep.
#include "context.h"
#include "send.h"
#include "wait.h"

// Looks ahead at both stages of sampling, and changes neither.
static __always_inline bool will_be_kept(const struct event *e, const struct thread *thread,
					 __u64 length_ns)
{
	__u64 weight = length_ns > settings.threshold_ns ? length_ns : settings.threshold_ns;
	__u32 gathered = e->flags & EVENT_IDLE_SITE ? thread->coarse[1] : thread->coarse[0];

	return weight >= e->threshold_ns || thread->swept_seq == thread->wait.seq ||
	       (__u32)(gathered + ((weight << 24) / e->threshold_ns << 8)) < gathered;
}

// In a convoy, each waiter wakes the next. One that waited for the same futex through most of the
// sleeper's wait only passes on the blame.
static __always_inline bool is_relay(const struct thread *waker, const struct thread *sleeper,
				     struct task_struct *task, __u64 now)
{
	__u64 start = sleeper->wait.start_ns;

	return arch_in_futex(user_regs(task)) && waker->process_id == sleeper->process_id &&
	       waker->wait_object == sleeper->wait_object &&
	       waker->wait.wake_ns > start + (now - start) / 2;
}

// With the sleeper's lock held, so the copy is small. The waits themselves have first call on the
// budget.
static __always_inline __u64 send_waking(void *ctx, struct event *e, struct thread *waker,
					 __u32 sleeper_pid, __u64 now)
{
	if (budget_debt_ns(now) > BURST_NS / 2 || !budget_take(now))
		return 0;
	event_init(e, bpf_get_current_task_btf(), waker, RECORD_WAKING, now);
	e->peer_pid = sleeper_pid;
	if (is_softirq(interrupt_context()))
		e->flags |= EVENT_SOFTIRQ;
	return send_stack(ctx, e, waker, LOCKED_STACK_BYTES) ? now : 0;
}

// In a frame of its own, since find_waker() has no stack to spare on Linux 6.1.
static __noinline struct thread *look_up(struct task_struct *task)
{
	return thread_get(task);
}

// Runs in the waker. In a softirq the current thread may be the sender or a bystander, which only
// its stack can tell.
static __noinline void find_waker(void *ctx, struct task_struct *task)
{
	struct thread *sleeper = hint_is_too_short(task) ? NULL : look_up(task);
	if (!sleeper || sleeper->state != SCHED_BLOCKED)
		return;
	__u64 now = bpf_ktime_get_ns();
	__u64 length = now > sleeper->wait.start_ns ? now - sleeper->wait.start_ns : 0;
	if (length < settings.threshold_ns && (__s64)length <= sleeper->gap_ns)
		return;

	int context = interrupt_context();
	struct event e;
	e.flags = 0;
	classify_wait(&e, task, sleeper);
	if (context < 0 || !will_be_kept(&e, sleeper, length))
		return;

	struct task_struct *current = bpf_get_current_task_btf();
	bool is_soft = context & SOFTIRQ_SERVING;
	sleeper->waker = (struct waker){ sleeper->wait.seq, .flags = EVENT_BY_INTERRUPT };
	if (context & HARDIRQ_OR_NMI || !current->pid || (is_soft && current->flags & PF_KTHREAD))
		return;
	struct thread *waker = look_up(current);
	if (!waker) {
		sleeper->waker.flags = is_soft ? 0 : EVENT_BY_STRANGER;
		return;
	}
	if (!is_soft && is_relay(waker, sleeper, task, now)) {
		sleeper->waker = waker->waker;
		sleeper->waker.seq = waker->waker.seq == waker->wait.seq ? sleeper->wait.seq : 0;
		return;
	}
	sleeper->waker.waking_ns = e.flags & EVENT_IDLE_SITE ?
					   0 :
					   send_waking(ctx, &e, waker, sleeper->pid, now);
	sleeper->waker.id = is_soft && !sleeper->waker.waking_ns ? 0 : waker->id;
	sleeper->waker.flags = 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *ctx)
{
	__u32 tick = bpf_jiffies64(); // First, so that only ctx has to outlive the call.
	struct task_struct *task = (void *)ctx[0];

	if (!hint_is_recent(task, tick))
		find_waker(ctx, task);
	return 0;
}
