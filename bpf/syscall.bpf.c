// Exact syscall counts and latencies. These hooks tax every syscall on the host, so user space
// attaches them only while someone wants the result.
#include "call.h"
#include "send.h"

// Holds the hash in use, in which only its own thread writes to an entry. Swapping it waits for
// running programs, which lets user space read the old one exactly.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__uint(value_size, 4);
} syscall_tables SEC(".maps");

static const struct syscall_entry no_entry;

static __always_inline struct syscall_counts *find_counts(const struct syscall_key *key)
{
	__u64 call = (__u64)key->exec_id << 32 | key->number;
	__u64 digest = key->id + call * 0xd6e8feb86659fd93;
	__u32 zero = 0;
	void *table = bpf_map_lookup_elem(&syscall_tables, &zero);
	if (!table)
		return NULL;

	struct syscall_entry *entry = bpf_map_lookup_elem(table, &digest);
	if (!entry) {
		bpf_map_update_elem(table, &digest, &no_entry, BPF_NOEXIST);
		entry = bpf_map_lookup_elem(table, &digest);
	}
	if (!entry) {
		count_drop(DROP_SYSCALL_TABLE);
		return NULL;
	}
	if (!entry->key.id)
		entry->key = *key;
	return &entry->counts;
}

static __always_inline void count_call(const struct syscall_key *key, __u64 ns, bool failed)
{
	struct syscall_counts *counts = find_counts(key);
	if (!counts)
		return;
	counts->count++;
	counts->errors += failed;
	counts->total_ns += ns;
	if (ns > counts->max_ns)
		counts->max_ns = ns;
	// The verifier of Linux 6.1 needs the mask, which the compiler would drop.
	__u64 bucket = latency_bucket(ns);
	opaque(bucket);
	counts->buckets[bucket & (SYSCALL_BUCKETS - 1)]++;
}

// Gives a thread that is rarely sampled some points in time to infer its runs from.
static __always_inline void send_syscall_stack(void *ctx, struct task_struct *task,
					       struct thread *thread, __u64 now)
{
	struct event e;

	if (budget_debt_ns(now) > BURST_NS / 4 || !budget_take(now))
		return;
	set_sending(thread, true);
	event_init(&e, task, thread, RECORD_SYSCALL, bpf_ktime_get_ns());
	send_stack(ctx, &e, thread, STACK_BYTES_MAX);
	set_sending(thread, false);
}

static __always_inline void enter_syscall(void *ctx, const struct pt_regs *regs, long number)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_get(task);
	struct cpu_state *cpu = this_cpu();
	if (!thread || !cpu)
		return;

	bool compat = arch_in_compat_syscall(task);
	__u64 now = bpf_ktime_get_ns();
	raise_watermark(thread, regs->sp);
	if (settings.syscall_stacks && now - thread->last_stack_ns > settings.period_ns) {
		send_syscall_stack(ctx, task, thread, now);
		now = bpf_ktime_get_ns();
	}
	struct syscall_key key = { thread->id, thread->exec_id,
				   (number & ~SYSCALL_COMPAT) | (compat ? SYSCALL_COMPAT : 0) };
	if (arch_never_returns(number, compat))
		return count_call(&key, 0, false);
	cpu->call.task = (__u64)task;
	cpu->call.key = key;
	fence();
	cpu->call.start_ns = now;
}

static __always_inline void exit_syscall(long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool failed = result < 0 && result >= -MAX_ERRNO;
	struct held_call *call = held_call(task);

	if (call) {
		struct held_call held = *call;
		call->start_ns = 0;
		fence();
		// Unless this hook has just been preempted, and the call parked.
		if (held.start_ns && held.task == (__u64)task)
			return count_call(&held.key, bpf_ktime_get_ns() - held.start_ns, failed);
	}
	struct thread *thread = thread_find(task);
	// A new thread returns from a clone that it never entered.
	if (!thread || thread->syscall_ns <= counting_since_ns)
		return;
	count_call(&(struct syscall_key){ thread->id, thread->exec_id, thread->syscall },
		   bpf_ktime_get_ns() - thread->syscall_ns, failed);
	thread->syscall_ns = 0;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(on_sys_enter, struct pt_regs *regs, long number)
{
	enter_syscall(ctx, regs, number);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_sys_exit, struct pt_regs *regs, long result)
{
	exit_syscall(result);
	return 0;
}

// New kernels can preempt those two, and then skip them for every other thread on that CPU. By
// way of perf that does not happen. Returning 0 would hide the event from perf's other users.
SEC("tracepoint/raw_syscalls/sys_enter")
int perf_sys_enter(void *ctx)
{
	const struct pt_regs *regs = user_regs(bpf_get_current_task_btf());

	enter_syscall(ctx, regs, arch_syscall(regs));
	return 1;
}

SEC("tracepoint/raw_syscalls/sys_exit")
int perf_sys_exit(void *ctx)
{
	exit_syscall(arch_syscall_result(user_regs(bpf_get_current_task_btf())));
	return 1;
}
