// A thread's identity and state.
#pragma once
#include "arch.h"
#include "cgroup.h"
#include "common.h"
#include "kernel_read.h"
#include "thread_table.h"

// Needs no storage, so it can name a parent that is not in scope.
static __always_inline __u64 task_id(struct task_struct *task)
{
	__u64 id = BPF_CORE_READ(task, start_time) + BPF_CORE_READ(task, pid) * 0x9e3779b97f4a7c15;
	return (id & ((1ULL << 53) - 1)) ?: 1;
}

static __always_inline __u32 visible_tid(struct task_struct *task)
{
	return visible_number((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline void thread_read_pids(struct thread *thread, struct task_struct *task)
{
	thread->tid = visible_tid(task);
	thread->pid = visible_tid(BPF_CORE_READ(task, group_leader));
	thread->exec_id = task->self_exec_id;
}

// Not for a scheduler hook. The hooks ignore the thread until thread_begin().
static __always_inline struct thread *thread_create(struct task_struct *task)
{
	struct thread *thread = thread_allocate(task);
	if (!thread) {
		count_drop(DROP_NO_STORAGE);
		return NULL;
	}
	thread->id = task_id(task);
	thread->process_id = task_id(BPF_CORE_READ(task, group_leader));
	thread->parent_id = task->pid == task->tgid ? task_id(BPF_CORE_READ(task, real_parent)) :
						      thread->process_id;
	thread->start_ns = task->start_time;
	thread_read_pids(thread, task);

	thread->phase_ns = bpf_get_prandom_u32() % settings.threshold_ns;
	thread->gap_ns = (__s64)thread->phase_ns;
	thread->coarse[0] = bpf_get_prandom_u32();
	thread->coarse[1] = bpf_get_prandom_u32();
	return thread;
}

static __always_inline void thread_begin(struct thread *thread, __u32 state, __u64 now)
{
	thread->state = state;
	thread->totals.first_ns = now;
	thread->wait = (struct wait){
		.seq = 1,
		.start_ns = now,
		.wake_ns = state == SCHED_BLOCKED ? 0 : now,
	};
	fence();
	thread->since_ns = now;
}

// The thread, if the hooks account for it.
static __always_inline struct thread *thread_get(struct task_struct *task)
{
	struct thread *thread = thread_find(task);
	return thread && thread->since_ns ? thread : NULL;
}

// It loads pointers, so pass untrusted(task).
static __always_inline void describe_task(struct identity *who, struct task_struct *task)
{
	const struct cred *cred = task->real_cred;
	__u32 uid = cred->euid.val, gid = cred->egid.val;
	// As for a debugger: a setuid or setgid program is not its user's to look into.
	bool is_plain = cred->uid.val == uid && cred->suid.val == uid && cred->gid.val == gid &&
			cred->sgid.val == gid;

	who->uid = uid;
	who->owner = is_plain ? uid : 0;
	who->exec_id = task->self_exec_id;
	who->cgroup_id = cgroup_id_of(task);
	who->mount_ns = task->nsproxy->mnt_ns->ns.inum;
	bpf_probe_read_kernel(who->thread, NAME_BYTES, task->comm);
	bpf_probe_read_kernel(who->comm, NAME_BYTES, task->group_leader->comm);
}

static __always_inline __u32 task_flags(struct task_struct *task, const struct thread *thread)
{
	if (task->flags & PF_KTHREAD)
		return EVENT_KERNEL_THREAD | EVENT_NO_USER;
	// io_uring workers have an address space but no registers of their own.
	if (!arch_pc(user_regs(task)))
		return EVENT_KERNEL_THREAD | EVENT_NO_USER;
	// In the middle of exec the registers still belong to the old program.
	if (!BPF_CORE_READ(task, mm, start_code) || (task->flags & PF_EXITING) ||
	    thread->exec_id != (__u32)task->self_exec_id)
		return EVENT_NO_USER;
	return 0;
}

// Fills in what every event has. The rest is zero.
static __noinline void event_init(struct event *e, struct task_struct *task,
				  const struct thread *thread, __u32 type, __u64 now)
{
	__builtin_memset(e, 0, sizeof(*e));
	e->head.type = type;
	e->head.cpu = bpf_get_smp_processor_id();
	e->head.size = sizeof(*e);
	e->head.time_ns = now;
	e->who.id = thread->id;
	e->who.process_id = thread->process_id;
	e->who.parent_id = thread->parent_id;
	e->who.start_ns = thread->start_ns;
	e->who.pid = thread->pid;
	e->who.tid = thread->tid;
	describe_task(&e->who, untrusted(task));

	e->flags = task_flags(task, thread) | thread->memory_flag;
	e->syscall = e->flags & EVENT_KERNEL_THREAD ? -1 : arch_syscall(user_regs(task));
	if (arch_in_compat_syscall(task))
		e->flags |= EVENT_COMPAT;
	if (thread->flags & THREAD_THROTTLED &&
	    (type == RECORD_WAIT || type == RECORD_PREEMPT || type == RECORD_SWEEP))
		e->flags |= EVENT_THROTTLED;
}

// The thread's totals, with the time spent so far in its current state.
static __always_inline void totals_until(struct totals *to, const struct thread *thread, __u64 now)
{
	__u64 since = thread->since_ns;
	__u64 extra = now > since ? now - since : 0;
	__u32 state = thread->state;

	*to = thread->totals;
	to->ns[SCHED_RUNNING] += state == SCHED_RUNNING ? extra : 0;
	to->ns[SCHED_RUNNABLE] += state == SCHED_RUNNABLE ? extra : 0;
	to->ns[SCHED_BLOCKED] += state == SCHED_BLOCKED ? extra : 0;
}

static __always_inline void read_bounds(struct bounds *bounds, struct task_struct *task,
					const struct thread *thread, __u64 limit)
{
	struct mm_struct *mm = untrusted(task)->mm;

	bounds->sp = user_regs(task)->sp;
	bounds->limit = limit < settings.stack_bytes ? limit : settings.stack_bytes;
	bounds->thread_pointer = arch_thread_pointer(task);
	bounds->first_sp = mm ? mm->start_stack : 0;
	bounds->clone_sp = thread->stack_top;
	bounds->alternate_base = task->sas_ss_sp;
	bounds->alternate_size = task->sas_ss_size;
	bounds->resume_pc = bounds->lent.bytes = bounds->task_id = 0;
#if MACHINE_IS_ARM64
	bounds->task = user_regs(task)->regs[REG_TASK];
#endif
}

// A frame below the watermark has returned, even if the next stack shows its like again.
static __always_inline void raise_watermark(struct thread *thread, __u64 sp)
{
	if (sp > thread->watermark.sp)
		thread->watermark.sp = sp;
}

static __always_inline void read_holder(struct holder *holder, struct task_struct *task)
{
	bpf_probe_read_kernel(holder->comm, NAME_BYTES, BPF_CORE_READ(task, group_leader)->comm);
	holder->uid = BPF_CORE_READ(task, real_cred, euid.val);
}
