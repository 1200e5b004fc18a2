// Forks and execs. Exits are reported at the last context switch, in sched.bpf.c.
#include "call.h"
#include "send.h"

static __always_inline void send_birth(struct event *e, struct task_struct *child,
				       const struct thread *thread, __u32 parent_pid)
{
	event_init(e, child, thread, RECORD_BIRTH, thread->since_ns);
	e->peer_pid = parent_pid;
	e->totals.first_ns = thread->since_ns;
	send_event(e);
}

// Set while user space comes by only for the sweeps.
__u32 reader_dozes;

// A new program's files, and the code objects of an interpreter's child, have to be read while they
// are still there.
static __always_inline void rouse_reader(void)
{
	void *ring = reader_dozes ? this_ring() : NULL;
	void *nothing = ring ? bpf_ringbuf_reserve(ring, sizeof(__u64), 0) : NULL;

	if (!nothing)
		return;
	reader_dozes = false;
	bpf_ringbuf_discard(nothing, BPF_RB_FORCE_WAKEUP);
}

// So that a child has interpreted frames before user space has heard of it. Returns whether the
// parent has an interpreter.
static __always_inline bool inherit_interpreter(struct task_struct *leader,
						struct task_struct *child,
						const struct thread *thread)
{
	struct interpreter *interpreter = bpf_task_storage_get(&interpreters, leader, 0, 0);

	if (!interpreter || interpreter->exec_id != thread->exec_id)
		return false;
	if (child->pid != child->tgid)
		return true;
	interpreter = bpf_task_storage_get(&interpreters, child, interpreter,
					   BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (interpreter)
		interpreter->process_id = thread->process_id;
	return true;
}

// Runs in the parent, before the child can be scheduled. Not sched_process_fork, which misses the
// threads that the kernel adds to a process, such as those of io_uring and vhost.
SEC("tp_btf/task_newtask")
int BPF_PROG(on_fork, struct task_struct *child)
{
	struct task_struct *parent = bpf_get_current_task_btf(), *leader = parent->group_leader;

	thread_release(child); // An earlier task at this address may have been adopted as it died.
	struct thread *spawner = thread_get(parent);
	if (!spawner && (settings.scope != SCOPE_HOST || !visible_tid(child)))
		return 0;
	struct thread *thread = thread_create(child);
	if (!thread)
		return 0;

	if (spawner)
		set_sending(spawner, true);
	__u64 now = bpf_ktime_get_ns(), sp = user_regs(child)->sp;
	if (sp != user_regs(parent)->sp)
		thread->stack_top = sp;
	else if (spawner)
		thread->stack_top = spawner->stack_top;
	thread->parent_id = spawner ? spawner->id : task_id(parent);
	if (child->pid == child->tgid && BPF_CORE_READ(child, mm) == BPF_CORE_READ(parent, mm))
		thread->memory_flag = EVENT_PARENTS_MEMORY;
	thread->start_ns = now;
	thread->flags = THREAD_FIRST_RUN | THREAD_NO_RESUME;
	thread->queued_cpu = bpf_get_smp_processor_id();
	bool has_interpreter = inherit_interpreter(leader, child, thread);
	thread_begin(thread, SCHED_RUNNABLE, now);

	struct event e;
	send_birth(&e, child, thread, spawner ? spawner->pid : 0);
	if (!spawner)
		return 0;
	event_init(&e, parent, spawner, RECORD_SPAWN, now);
	e.peer_id = thread->id;
	// The count stays exact even when the stack has to go.
	if (!budget_take_spare(now) || !send_stack(ctx, &e, spawner, STACK_BYTES_MAX))
		send_event(&e);
	set_sending(spawner, false);
	if (has_interpreter)
		rouse_reader();
	return 0;
}

struct exec_record {
	struct event event;
	char argv[ARGV_BYTES];
};

// The kernel has just written the arguments, so their pages are resident.
static __always_inline bool send_argv(const struct event *e, struct mm_struct *mm)
{
	void *ring = this_ring();
	struct exec_record *record = ring ? bpf_ringbuf_reserve(ring, sizeof(*record), 0) : NULL;
	if (!record)
		return false;

	record->event = *e;
	record->event.head.size = sizeof(*record);
	__u64 bytes = mm->arg_end - mm->arg_start;
	opaque(bytes);
	if (bytes > ARGV_BYTES) {
		bytes = ARGV_BYTES;
		record->event.flags |= EVENT_CAPPED;
	}
	if (!bpf_probe_read_user(record->argv, bytes, (void *)mm->arg_start))
		record->event.argv_bytes = bytes;
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return true;
}

static __always_inline struct thread *begin_command(struct task_struct *task, __u64 now)
{
	if (settings.scope != SCOPE_COMMAND || visible_tid(task) != settings.target_pid)
		return NULL;
	struct thread *thread = thread_create(task);
	if (thread) {
		thread->start_ns = now;
		thread_begin(thread, SCHED_RUNNING, now);
	}
	return thread;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
	__u64 now = bpf_ktime_get_ns();
	struct thread *thread = thread_get(task) ?: begin_command(task, now);
	if (!thread)
		return 0;

	// A thread that execs takes over its leader's tid.
	thread_read_pids(thread, task);
	thread->stack_top = thread->memory_flag = 0;
	park_call(task, thread);

	struct event e;
	event_init(&e, task, thread, RECORD_EXEC, now);
	totals_until(&e.totals, thread, now);
	struct mm_struct *mm = untrusted(task)->mm;
	if (!settings.keep_argv || !mm || !send_argv(&e, mm))
		send_event(&e);
	rouse_reader();
	return 0;
}
