// Visits every thread for its totals, and reports the waits that have not ended.
#include "wait.h"
#include "waited.h"

#define MAX_ANCESTORS 64
// A preempted thread soon resumes and brings its own stack, unless it is being starved.
#define STARVED_NS 500000000ULL
#define LONG_ASLEEP_NS 5000000000ULL

// Set by user space before each sweep.
bool sweep_ends_chunk;

// Only the one reader of the iterator uses it.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct stack_record);
} scratch SEC(".maps");

struct ancestry {
	struct task_struct *task;
	bool found;
};

static long ancestry_step(__u32 step, struct ancestry *walk)
{
	struct task_struct *task = walk->task;
	__u32 pid = visible_tid(BPF_CORE_READ(task, group_leader));

	walk->found = pid == settings.target_pid;
	walk->task = BPF_CORE_READ(task, real_parent);
	return walk->found || !pid;
}

static __always_inline bool in_scope(struct task_struct *task)
{
	if (settings.scope == SCOPE_HOST)
		return visible_tid(task);
	if (settings.scope == SCOPE_COMMAND)
		return false;

	struct ancestry walk = { .task = BPF_CORE_READ(task, group_leader) };
	bpf_loop(MAX_ANCESTORS, ancestry_step, &walk, 0);
	return walk.found;
}

// Starts to account for a thread that is older than we are.
static __always_inline struct thread *adopt(struct task_struct *task)
{
	// A task that has never run is still in fork, whose hook is about to create its storage.
	if (task->exit_state || !(task->nvcsw + task->nivcsw + task->on_cpu) || !in_scope(task))
		return NULL;
	struct thread *thread = thread_create(task);
	if (!thread)
		return NULL;

	__u32 state = task->__state;
	thread->flags = THREAD_AT_LEAST | (settings.resume_sees_all ? 0 : THREAD_NO_RESUME);
	if ((state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE)
		thread->flags |= THREAD_UNINTERRUPTIBLE;
	__u64 now = bpf_ktime_get_ns();
	thread_begin(thread,
		     task->on_cpu ? SCHED_RUNNING :
		     state	  ? SCHED_BLOCKED :
				    SCHED_RUNNABLE,
		     now);
	return thread;
}

// The storage learns of most wake-ups only when the thread gets a CPU.
static __always_inline void add_wakeup(struct event *e, __u32 *state, __u32 tid,
				       const struct thread *thread)
{
	const struct hint *hint = hint_of(tid);

	if (!hint_has_woken(hint, tid, thread))
		return;
	__u64 wake_ns = hint->wake_ns, now = e->head.time_ns;
	if (wake_ns > now)
		return;
	*state = SCHED_RUNNABLE;
	e->wait.wake_ns = wake_ns;
	e->totals.ns[SCHED_BLOCKED] -= now - wake_ns;
	e->totals.ns[SCHED_RUNNABLE] += now - wake_ns;
}

// Returns false if the scheduler was writing on another CPU meanwhile.
static __noinline bool try_read_totals(struct event *e, __u32 *state, struct task_struct *task,
				       const struct thread *thread)
{
	__u32 changes = thread->changes;

	fence();
	e->head.time_ns = bpf_ktime_get_ns();
	e->switches = task->nvcsw + task->nivcsw;
	if (bpf_core_field_exists(task->sched_info.pcount))
		e->runs = task->sched_info.pcount;
	e->wait = thread->wait;
	*state = thread->state;
	totals_until(&e->totals, thread, e->head.time_ns);
	add_wakeup(e, state, task->pid, thread);
	fence();
	return !(changes & 1) && changes == thread->changes;
}

// Returns the thread's state. One that changes too often to be read is not waiting.
static __always_inline __u32 read_totals(struct event *e, struct task_struct *task,
					 const struct thread *thread)
{
	__u32 state = SCHED_RUNNING;

	if (try_read_totals(e, &state, task, thread))
		return state;
	if (try_read_totals(e, &state, task, thread))
		return state;
	return try_read_totals(e, &state, task, thread) ? state : SCHED_RUNNING;
}

// Only waits that sampling would keep anyway, so that none counts twice.
static __always_inline bool worth_reporting(const struct event *e, const struct thread *thread,
					    __u32 state)
{
	__u64 age = e->head.time_ns - e->wait.start_ns;

	if (state == SCHED_RUNNING)
		return false;
	if (e->flags & EVENT_AT_LEAST || thread->swept_seq == e->wait.seq)
		return true;
	// An idle wait may well end, and bring its own stack, before anyone could ask for it.
	if (e->flags & EVENT_IDLE_SITE && !sweep_ends_chunk && !(thread->flags & THREAD_NO_RESUME))
		return false;
	if (state == SCHED_RUNNABLE && e->head.time_ns - e->wait.wake_ns < STARVED_NS)
		return e->wait.wake_ns - e->wait.start_ns >= e->threshold_ns;
	return age >= e->threshold_ns;
}

// A thread can resume on another CPU while we look at it. Its watermark is then of a later time.
static __always_inline bool is_still_in(const struct wait *wait, const struct thread *thread)
{
	fence();
	return thread->state != SCHED_RUNNING && thread->wait.seq == wait->seq;
}

// Without the user stack's bytes: a helper reads those from outside.
static __always_inline void add_stack(struct stack_record *record, struct task_struct *task,
				      const struct thread *thread)
{
	struct stack *stack = &record->stack;
	long bytes = bpf_get_task_stack(task, stack->kernel, sizeof(stack->kernel), 0);

	stack->kernel_depth = bytes > 0 ? (__u64)bytes / 8 : 0;
	read_bounds(&stack->bounds, task, thread, STACK_BYTES_MAX);
	stack->watermark = thread->watermark;
	if (!is_still_in(&record->event.wait, thread))
		stack->watermark = (struct watermark){};
	arch_copy_regs(stack->regs, user_regs(task));
	__builtin_memset(stack->regions, 0, sizeof(stack->regions));
	find_waited(search_in(SEARCH_IN_SWEEP), &record->event, address_of(task),
		    arch_first_argument(user_regs(task)));
	copy_waited(&stack->waited, SEARCH_IN_SWEEP);
	record->event.flags |= EVENT_STACK | EVENT_WAITED;
	record->event.head.size = sizeof(*record);
}

// Most threads sleep for hours, and only the end of a chunk needs to hear that they still do. A
// program's first thread is always reported, since that keeps its process known.
static __always_inline bool has_nothing_new(struct task_struct *task, const struct thread *thread)
{
	if (sweep_ends_chunk || thread->state != SCHED_BLOCKED || !task->__state ||
	    thread->swept_seq != thread->wait.seq ||
	    hint_has_woken(hint_of(task->pid), task->pid, thread))
		return false;
	if (thread->swept_ns - thread->wait.start_ns < LONG_ASLEEP_NS)
		return false;
	return task->flags & PF_KTHREAD ||
	       (task->pid != task->tgid && !untrusted(task)->group_leader->exit_state);
}

SEC("iter/task")
int sweep(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	__u32 zero = 0;
	struct stack_record *record = bpf_map_lookup_elem(&scratch, &zero);
	if (!task || !record)
		return 0;
	struct thread *thread = thread_find(task) ?: adopt(task);
	if (!thread || !thread->since_ns || has_nothing_new(task, thread))
		return 0;

	struct event *e = &record->event;
	event_init(e, task, thread, RECORD_SWEEP, 0);
	__u32 state = read_totals(e, task, thread);
	classify_wait(e, task, thread);
	if (task->__state == TASK_DEAD) // Its slot may have gone to another thread meanwhile.
		return 0;
	if (!worth_reporting(e, thread, state)) {
		bpf_seq_write(ctx->meta->seq, e, sizeof(*e));
		return 0;
	}

	e->flags |= EVENT_OPEN;
	if (state == SCHED_BLOCKED && e->syscall >= 0 && arch_may_wait_for_mutex(user_regs(task)))
		e->mutex_at = arch_first_argument(user_regs(task));
	long failed;
	if (thread->swept_seq == e->wait.seq) {
		failed = bpf_seq_write(ctx->meta->seq, e, sizeof(*e));
	} else {
		add_stack(record, task, thread);
		failed = bpf_seq_write(ctx->meta->seq, record, sizeof(*record));
	}
	// When its buffer is full, the kernel runs us again for the same task.
	if (!failed) {
		if (thread->swept_seq != e->wait.seq && is_still_in(&e->wait, thread))
			thread->watermark = (struct watermark){};
		thread->swept_seq = e->wait.seq;
		thread->swept_ns = e->head.time_ns;
	}
	return 0;
}
