// Off-CPU time: exact totals from the scheduler's hooks, and stacks when a thread resumes.
#include "call.h"
#include "send.h"
#include "wait.h"

static __always_inline __u64 elapsed(const struct thread *thread, __u64 now)
{
	__s64 ns = (__s64)(now - thread->since_ns);

	return ns > 0 ? ns : 0;
}

// Returns what change_end() needs.
static __always_inline __u32 change_begin(struct thread *thread)
{
	__u32 change = ++thread->changes;

	fence();
	return change;
}

static __always_inline void change_end(struct thread *thread, __u32 change, __u32 state, __u64 now)
{
	thread->state = state;
	thread->since_ns = now;
	fence();
	thread->changes = change + 1;
}

static __always_inline void add_causes(struct event *e, const struct thread *thread)
{
	if (thread->waker.seq == thread->wait.seq) {
		e->peer_id = thread->waker.id;
		e->waking_ns = thread->waker.waking_ns;
		e->flags |= thread->waker.flags;
	}
	__builtin_memcpy(e->rival, thread->rival.comm, NAME_BYTES);
	if (thread->rival.uid == e->who.owner)
		e->flags |= EVENT_OWN_RIVAL;
}

// A tick during the wait is a fair sample of who had the CPU. Without one the wait was short, and
// the last to have it will do, unless the thread has been moved here from another.
static __always_inline void find_rival(struct thread *thread, struct task_struct *prev)
{
	__u32 zero = 0;
	struct cpu_state *cpu = bpf_map_lookup_percpu_elem(&cpus, &zero, thread->queued_cpu);

	if (cpu && cpu->tick_ns > thread->wait.wake_ns)
		thread->rival = cpu->ticked;
	else if (thread->queued_cpu == bpf_get_smp_processor_id())
		read_holder(&thread->rival, prev);
	else
		thread->rival.comm[0] = 0;
}

// Spares the resume hook a lookup of the thread. Returns what it was.
static __always_inline bool set_pending(bool has_pending)
{
	struct cpu_state *cpu = this_cpu();
	bool had_pending = cpu && cpu->has_pending;

	if (cpu && had_pending != has_pending)
		cpu->has_pending = has_pending;
	return had_pending;
}

// Returns whether the pending wait is to be sent, with e ready for that.
static __noinline bool take_pending(struct event *e, struct task_struct *task,
				    struct thread *thread)
{
	__u64 weight = thread->pending_ns;

	thread->pending_ns = 0;
	e->flags = 0;
	e->wait = thread->wait;
	classify_wait(e, task, thread);
	if (e->flags & EVENT_IDLE_SITE)
		thread->idle_sp = user_regs(task)->sp;
	if (!keep_wait(e, thread, weight))
		return false;

	__u64 site = e->site, threshold = e->threshold_ns;
	__u32 flags = e->flags;
	weight = e->weight_ns;
	event_init(e, task, thread, RECORD_WAIT, bpf_ktime_get_ns());
	e->flags |= flags | (arch_has_signal(task) ? EVENT_SIGNALLED : 0);
	e->site = site;
	e->threshold_ns = threshold;
	e->weight_ns = weight;
	e->wait = thread->wait;
	add_causes(e, thread);
	return true;
}

// For a wait that no resume hook sees. User space may have its stack from elsewhere.
static __noinline void send_bare_wait(struct event *e, struct task_struct *task,
				      struct thread *thread)
{
	if (take_pending(e, task, thread) && !send_event(e))
		lose_wait(e, thread);
}

// schedule() can give the CPU away again before it returns, and so before the resume hook. The
// stack is then still that of the wait.
static __noinline void send_overtaken_wait(void *ctx, struct event *e, struct task_struct *task,
					   struct thread *thread)
{
	if (thread->pending_site != wait_site(task, thread))
		send_bare_wait(e, task, thread);
	else if (take_pending(e, task, thread) &&
		 (!budget_take(e->head.time_ns) || !send_stack(ctx, e, thread, LOCKED_STACK_BYTES)))
		lose_wait(e, thread);
}

// An overtaken wait whose stack is too large to copy here goes on instead, until the resume hook
// can have it. Only one that sampling keeps whatever its length, so that none is picked twice.
static __noinline bool prolong_wait(struct event *e, struct task_struct *task,
				    struct thread *thread, __u64 now)
{
	if (task->__state || thread->pending_site != wait_site(task, thread) ||
	    !is_always_picked(thread, thread->wait.end_ns - thread->wait.start_ns))
		return false;
	e->flags = task_flags(task, thread);
	read_bounds(&thread->bounds, task, thread, LOCKED_STACK_BYTES);
	plan_stack(e, &thread->bounds);
	if (!(e->flags & EVENT_CAPPED))
		return false;

	thread->pending_ns = 0;
	__u32 change = change_begin(thread);
	thread->totals.ns[SCHED_RUNNING] += elapsed(thread, now);
	thread->wait.end_ns = 0;
	change_end(thread, change, SCHED_RUNNABLE, now);
	return true;
}

// Runs at the last switch, so the totals include the time that exiting took.
static __noinline void send_exit(struct event *e, struct task_struct *task, struct thread *thread,
				 __u64 now)
{
	event_init(e, task, thread, RECORD_EXIT, now);
	totals_until(&e->totals, thread, now);
	e->exit_code = task->exit_code;
	if (!BPF_CORE_READ(task, signal, live.counter))
		e->flags |= EVENT_LAST;
	thread->since_ns = 0;
	send_event(e);
	thread_release(task);
}

// fexit/schedule does not run after preemption inside the kernel, so take that stack now.
// Its length is not known yet: while the budget is short, only when a sample is owed.
static __noinline void send_preempt_stack(void *ctx, struct event *e, struct task_struct *task,
					  struct thread *thread)
{
	__u64 now = thread->since_ns;

	thread->flags |= THREAD_NO_RESUME;
	if (budget_debt_ns(now) > (thread->preempt_debt_ns ? BURST_NS / 2 : BURST_NS / 16))
		return;
	budget_take(now);
	event_init(e, task, thread, RECORD_PREEMPT, now);
	e->wait = thread->wait;
	if (send_stack(ctx, e, thread, LOCKED_STACK_BYTES))
		thread->flags |= THREAD_HAS_STACK;
}

// Whether its cgroup, or one above, has used up its CPU quota.
static __always_inline bool is_throttled(struct task_struct *task)
{
	struct cfs_rq *queue = NULL;

	return bpf_core_field_exists(queue->throttle_count) &&
	       untrusted(task)->se.cfs_rq->throttle_count;
}

static __always_inline void begin_wait(struct thread *thread, __u32 state, __u32 flags, __u64 now)
{
	if (thread->state != SCHED_RUNNING && thread->wait.seq > 1)
		count_drop(DROP_MISSED_SWITCH);

	__u32 change = change_begin(thread);
	thread->totals.ns[SCHED_RUNNING] += elapsed(thread, now);
	thread->wait.seq++;
	thread->wait.start_ns = now;
	thread->wait.wake_ns = state == SCHED_BLOCKED ? 0 : now;
	thread->wait.end_ns = 0;
	thread->flags = flags;
	change_end(thread, change, state, now);
}

static __always_inline void block(struct thread *thread, struct task_struct *task, __u32 task_state,
				  __u64 now)
{
	const struct pt_regs *regs = user_regs(task);
	__u64 sp = regs->sp;

	raise_watermark(thread, sp);
	// A handler's own wait can lie higher than the one between its calls.
	if ((__u32)sp == thread->idle_sp)
		sp |= WAIT_SP_IDLE;
	if (sp > thread->watermark.wait_sp) {
		thread->watermark.wait_sp = sp;
		thread->watermark.wait_pc = arch_pc(regs);
	}
	thread->wait_object = arch_first_argument(regs);
	bool in_io = (task_state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
	begin_wait(thread, SCHED_BLOCKED, in_io ? THREAD_UNINTERRUPTIBLE : 0, now);
	hint_write(task, thread, now);
}

static __always_inline void give_way(struct thread *thread, struct task_struct *task, __u64 now)
{
	raise_watermark(thread, user_regs(task)->sp);
	thread->wait_object = 0;
	thread->queued_cpu = task->thread_info.cpu;
	begin_wait(thread, SCHED_RUNNABLE, is_throttled(task) ? THREAD_THROTTLED : 0, now);
}

static __always_inline void end_blocking(struct thread *thread, __u64 wake_ns)
{
	thread->totals.ns[SCHED_BLOCKED] += elapsed(thread, wake_ns);
	thread->wait.wake_ns = thread->since_ns = wake_ns;
}

static __always_inline void wake(struct thread *thread, __u64 now)
{
	__u32 change = change_begin(thread);
	end_blocking(thread, now);
	change_end(thread, change, SCHED_RUNNABLE, now);
}

// On Linux 6.1 a hook finds no task storage if it has interrupted another one's lookup, so some
// wake-ups go unseen. The scheduler has noted by its own clock when it queued the task.
static __always_inline __u64 recover_wakeup(const struct thread *thread, struct task_struct *task,
					    __u64 now)
{
	struct cfs_rq *queue = NULL;

	if (!bpf_core_field_exists(queue->rq) ||
	    !bpf_core_field_exists(task->sched_info.last_queued) || !task->sched_info.last_queued)
		return 0;
	__u64 queued_ns = untrusted(task)->se.cfs_rq->rq->clock - task->sched_info.last_queued;
	return queued_ns < elapsed(thread, now) ? now - queued_ns : thread->since_ns;
}

static __always_inline void end_wait(struct thread *thread, __u32 change, __u64 now)
{
	thread->totals.ns[SCHED_RUNNABLE] += elapsed(thread, now);
	thread->wait.end_ns = now;
	change_end(thread, change, SCHED_RUNNING, now);
}

// For a thread that is neither runnable nor woken by its hint.
static __noinline void end_unseen_wait(struct thread *thread, struct task_struct *task, __u64 now)
{
	__u64 wake_ns = 0;

	if (thread->state == SCHED_BLOCKED) {
		wake_ns = recover_wakeup(thread, task, now);
		thread->queued_cpu = bpf_get_smp_processor_id();
	}
	if (!wake_ns && thread->wait.seq > 1)
		count_drop(DROP_MISSED_SWITCH);

	__u32 change = change_begin(thread);
	if (!wake_ns)
		thread->wait.start_ns = thread->since_ns;
	end_blocking(thread, wake_ns ?: now);
	end_wait(thread, change, now);
}

// Returns the length of the wait that ends.
static __always_inline __u64 switch_in(struct thread *thread, struct task_struct *task, __u64 now)
{
	__u32 tid = task->pid;
	struct hint *hint = hint_of(tid);

	if (thread->state == SCHED_RUNNABLE) {
		end_wait(thread, change_begin(thread), now);
	} else if (hint_has_woken(hint, tid, thread)) {
		__u32 change = change_begin(thread);
		thread->queued_cpu = hint->cpu;
		end_blocking(thread, hint->wake_ns < now ? hint->wake_ns : now);
		end_wait(thread, change, now);
	} else {
		end_unseen_wait(thread, task, now);
	}
	fence();
	if (hint->woken == tid)
		hint->woken = 0;

	__s64 length = (__s64)(now - thread->wait.start_ns);
	return length > 0 ? length : 0;
}

// A short in-kernel preemption without a stack hands its weight to the next one that has one.
static __always_inline __u64 settle_preempt_debt(struct thread *thread, __u64 length, __u64 weight)
{
	if (length >= settings.threshold_ns || thread->flags & (THREAD_AT_LEAST | THREAD_FIRST_RUN))
		return weight;
	weight += thread->preempt_debt_ns;
	bool pay = thread->flags & THREAD_HAS_STACK || weight > 4 * settings.threshold_ns;
	thread->preempt_debt_ns = pay ? 0 : weight;
	return pay ? weight : 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	__u64 now = bpf_ktime_get_ns();
	struct event e;

	struct thread *thread = thread_get(prev);
	if (thread && !(thread->pending_ns && prolong_wait(&e, prev, thread, now))) {
		if (thread->pending_ns)
			send_overtaken_wait(ctx, &e, prev, thread);
		park_call(prev, thread);
		// Not the tracepoint's prev_state, which some kernels get wrong on a signal.
		__u32 state = preempt ? 0 : prev->__state;
		if (!state)
			give_way(thread, prev, now);
		else if (state == TASK_DEAD)
			send_exit(&e, prev, thread, now);
		else
			block(thread, prev, state, now);
		if (preempt && !settings.resume_sees_all)
			send_preempt_stack(ctx, &e, prev, thread);
	}

	thread = thread_get(next);
	if (!thread)
		return 0;
	__u64 length = switch_in(thread, next, now);
	thread->pending_ns = pick_wait(thread, length);
	if (thread->pending_ns) {
		thread->pending_site = wait_site(next, thread);
		find_rival(thread, prev);
		set_pending(true);
	}
	if (thread->flags & THREAD_NO_RESUME) {
		thread->pending_ns = settle_preempt_debt(thread, length, thread->pending_ns);
		if (thread->pending_ns)
			send_bare_wait(&e, next, thread);
	}
	return 0;
}

static __noinline void note_wakeup(struct task_struct *task)
{
	struct thread *thread = thread_get(task);

	if (!thread || thread->state != SCHED_BLOCKED)
		return;
	thread->queued_cpu = task->thread_info.cpu;
	if (is_throttled(task))
		thread->flags |= THREAD_THROTTLED;
	wake(thread, bpf_ktime_get_ns());
}

// Also fires for a thread that was about to sleep and never did.
SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, struct task_struct *task)
{
	if (task->on_cpu || is_throttled(task) || !hint_note_wakeup(task))
		note_wakeup(task);
	return 0;
}

// Apart from its hook, which then has few registers to save.
static __noinline void send_resumed_wait(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_find(task);
	struct event e;

	if (!thread || !thread->pending_ns || !take_pending(&e, task, thread))
		return;
	if (!budget_take(e.head.time_ns))
		return lose_wait(&e, thread);
	set_sending(thread, true);
	e.head.time_ns = bpf_ktime_get_ns();
	find_waited(search_in(SEARCH_AT_RESUME), &e, bpf_get_current_task(),
		    arch_first_argument(user_regs(task)));
	e.flags |= EVENT_WAITED;
	__u64 limit = settings.resume_locked ? LOCKED_STACK_BYTES : STACK_BYTES_MAX;
	if (!send_stack(ctx, &e, thread, limit))
		lose_wait(&e, thread);
	set_sending(thread, false);
}

static __always_inline int resume(void *ctx)
{
	if (set_pending(false))
		send_resumed_wait(ctx);
	return 0;
}

// User space loads one of these three: the first that the kernel can attach.
SEC("tp_btf/sched_exit_tp")
int resume_tracepoint(void *ctx)
{
	return resume(ctx);
}

SEC("fexit/schedule")
int resume_fexit(void *ctx)
{
	return resume(ctx);
}

SEC("kprobe")
int resume_kprobe(void *ctx)
{
	return resume(ctx);
}
