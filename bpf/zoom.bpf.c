// Times one function and the calls that it makes. One program serves every probe: the cookie says
// which site it is at. It only reads from the process, and leaves return addresses alone.
#include "abi/zoom.h"

#include "arch.h"
#include "runtimes/dispatch.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct zoom_state state;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct site);
} sites SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct tally);
} tallies SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, ZOOM_MAX_OPEN_CALLS);
	__type(key, struct frame_key);
	__type(value, struct open_call);
} open_calls SEC(".maps");

// What the probes have cost each thread or task.
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, __u64);
} costs SEC(".maps");

// Each task's stack, as last read.
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, struct region);
} stacks SEC(".maps");

// Stays empty. From Linux 6.13 a program's stack is one for each CPU, although a uprobe's can be
// preempted and run again there. A program that has a tail call keeps its thread's stack.
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__uint(value_size, 4);
} no_programs SEC(".maps");

// On the stack: the sampler can interrupt this program, and so can another probe's.
struct hit {
	__u64 regs[OPERAND_REGISTERS];
	struct frame_key key;
	struct stamp now;
	__u32 tid;
};

static __always_inline __u32 visible_tid(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 depth = BPF_CORE_READ(pid, level);
	char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);

	for (__u32 level = 0; level <= depth && level < MAX_PID_NS_LEVEL; level++) {
		struct upid *upid = (void *)(numbers + level * bpf_core_type_size(struct upid));
		if (BPF_CORE_READ(upid, ns, ns.inum) == state.pid_ns)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

// The thread's id, or 0 in another process. A child shares the probes until it calls exec. Not
// static, so that the verifier goes through the loops only once.
__noinline __u32 target_tid(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	__u64 ids = bpf_get_current_pid_tgid();

	if (ids >> 32 != state.tgid) {
		if (visible_tid(BPF_CORE_READ(task, group_leader)) != state.pid)
			return 0;
		state.tgid = ids >> 32;
	}
	return state.tgid == state.pid ? (__u32)ids : visible_tid(task);
}

static __always_inline __u64 register_value(const struct hit *hit, __u64 number)
{
	opaque(number);
	return number < OPERAND_REGISTERS ? hit->regs[number] : 0;
}

static __always_inline __u64 evaluate(const struct hit *hit, const struct operand *operand)
{
	__u64 value = register_value(hit, operand->base) +
		      register_value(hit, operand->index) * operand->scale + operand->displacement;
	return operand->is_memory ? user_word(value) : value;
}

static __always_inline void find_frame(struct hit *hit, const struct site *site)
{
	hit->key.address = evaluate(hit, &site->frame);
	if (state.moves_stacks)
		place_in_task(&stacks, hit->regs, arch_thread_pointer(bpf_get_current_task_btf()),
			      &hit->key);
	hit->now.owner = hit->key.task ?: hit->tid;
}

// Between two stamps lie the end of the first hit, the start of the last, and all those between.
// So a hit is charged after it has been stamped.
static __always_inline void charge(struct hit *hit, __u64 cost_ns)
{
	__u64 *total_ns = bpf_map_lookup_elem(&costs, &hit->now.owner);

	if (total_ns) {
		hit->now.cost_ns = *total_ns;
		*total_ns += cost_ns;
	} else {
		bpf_map_update_elem(&costs, &hit->now.owner, &cost_ns, BPF_ANY);
	}
	__sync_fetch_and_add(&state.hits, 1);
	__sync_fetch_and_add(&state.cost_ns, cost_ns);
}

// A coroutine that has changed threads keeps the probes' cost in its time.
static __always_inline __s64 elapsed(const struct stamp *from, const struct stamp *to)
{
	__s64 ns = to->time_ns - from->time_ns;

	if (from->owner == to->owner && to->cost_ns > from->cost_ns)
		ns -= to->cost_ns - from->cost_ns;
	return ns;
}

static __always_inline struct tally *tally_of(__u32 index)
{
	return bpf_map_lookup_elem(&tallies, &index);
}

__noinline int record(__u32 index, __s64 ns)
{
	struct tally *tally = tally_of(index);
	__u64 plain_ns = ns > 0 ? ns : 0, bucket = bucket_of(plain_ns);

	opaque(bucket);
	if (!tally || bucket >= BUCKET_COUNT)
		return 0;
	__sync_fetch_and_add(&tally->buckets[bucket], 1);
	__sync_fetch_and_add(&tally->sum_ns, ns);
	__sync_fetch_and_add(&tally->returned, 1);
	for (int tries = 0; tries < 4; tries++) {
		__u64 longest_ns = tally->longest_ns;
		if (plain_ns <= longest_ns ||
		    __sync_val_compare_and_swap(&tally->longest_ns, longest_ns, plain_ns) ==
			    longest_ns)
			break;
	}
	return 0;
}

// Boyer and Moore's majority vote. A race between threads only loses a vote.
static __always_inline void vote(struct tally *tally, __u64 target)
{
	if (!target)
		return;
	if (tally->target && tally->target != target)
		tally->has_many_targets = true;
	if (tally->votes <= 0)
		tally->target = target;
	if (tally->target != target)
		tally->votes--;
	else if (tally->votes < 1 << 30)
		tally->votes++;
}

// Ends the call that the function was in, unless its site has lost its probes meanwhile.
static __always_inline void end_callee(struct open_call *call, const struct hit *hit, bool returned)
{
	struct tally *tally = call->callee ? tally_of(call->callee) : NULL;

	if (tally && tally->epoch == call->callee_epoch && returned) {
		__s64 ns = elapsed(&call->callee_start, &hit->now);
		record(call->callee, ns);
		call->explained_ns += ns;
	} else if (tally && tally->epoch == call->callee_epoch) {
		__sync_fetch_and_add(&tally->abandoned, 1);
	}
	call->callee = 0;
}

static __always_inline struct open_call *open_frame(const struct hit *hit, bool is_new)
{
	struct open_call call = { .tid = hit->tid };

	if (is_new)
		call.start = hit->now;
	if (bpf_map_update_elem(&open_calls, &hit->key, &call, BPF_ANY))
		__sync_fetch_and_add(&state.lost, 1);
	return bpf_map_lookup_elem(&open_calls, &hit->key);
}

// A frame that is still open here was left by an exception or a longjmp.
static __always_inline struct open_call *enter(struct open_call *old, const struct hit *hit)
{
	struct tally *tally = tally_of(TALLY_FUNCTION);

	if (old && old->is_restarting) {
		old->is_restarting = false;
		return old;
	}
	if (old && tally) {
		end_callee(old, hit, false);
		__sync_fetch_and_add(&state.unfinished_ns, old->explained_ns);
		if (old->start.time_ns)
			__sync_fetch_and_add(&tally->abandoned, 1);
	}
	__sync_fetch_and_add(&state.calls, 1);
	return open_frame(hit, true);
}

static __always_inline void leave(struct open_call *call, const struct hit *hit)
{
	end_callee(call, hit, false);
	if (call->start.time_ns) {
		__s64 ns = elapsed(&call->start, &hit->now);
		record(TALLY_FUNCTION, ns);
		record(TALLY_REST, ns - call->explained_ns);
	} else {
		__sync_fetch_and_add(&state.unfinished_ns, call->explained_ns);
	}
	bpf_map_delete_elem(&open_calls, &hit->key);
}

__noinline int is_taken(__u32 condition, __u64 flags, __u64 tested, __u32 bit)
{
	if (condition <= ALWAYS)
		return condition == ALWAYS || arch_condition_holds(condition, flags);
	tested = bit == TEST_64_BITS ? tested :
		 bit == TEST_32_BITS ? (__u32)tested :
				       tested >> bit & 1;
	return !tested == (condition == IF_ZERO);
}

// An indirect jump is a switch if it stays in the function, and a tail call if not.
__noinline int kind_of_jump(__u64 offset)
{
	if (offset == state.parts[0].offset)
		return SITE_RESTART;
	for (int i = 0; i < ZOOM_MAX_PARTS; i++)
		if (offset - state.parts[i].offset < state.parts[i].size)
			return 0;
	return SITE_EXIT;
}

static __always_inline void at_jump(struct open_call *call, const struct hit *hit,
				    const struct site *site, __u64 target)
{
	int kind = site->flags & (SITE_EXIT | SITE_RESTART);
	struct tally *tail = site->calls ? tally_of(site->calls) : NULL;

	// A table of jumps cannot be read before its page has been touched.
	if (site->flags & SITE_INDIRECT && !target && site->target.index != NO_REGISTER)
		return;
	if (site->flags & SITE_INDIRECT)
		kind = kind_of_jump(target - hit->regs[REG_PC] + site->offset);
	if (kind == SITE_RESTART)
		call->is_restarting = true;
	if (kind != SITE_EXIT)
		return;
	if (tail) {
		__sync_fetch_and_add(&tail->returned, 1);
		vote(tail, target);
	}
	leave(call, hit);
}

static __always_inline void at_call(struct open_call *call, const struct hit *hit,
				    const struct site *site, __u64 target)
{
	struct tally *tally = tally_of(site->calls);
	__u32 epoch = tally ? tally->epoch : 0;

	if (!epoch || !(call = call ?: open_frame(hit, false)))
		return;
	end_callee(call, hit, false);
	call->callee = site->calls;
	call->callee_epoch = epoch;
	call->callee_start = hit->now;
	call->tid = hit->tid;
	vote(tally, target);
}

SEC("uprobe")
int on_site(struct pt_regs *regs)
{
	struct hit hit = { .now.time_ns = bpf_ktime_get_ns() };
	__u64 cookie = bpf_get_attach_cookie(regs);
	__u32 index = cookie;
	const struct site *site = bpf_map_lookup_elem(&sites, &index);

	if (!state.is_running || !site || site->generation != cookie >> 32) {
		bpf_tail_call(regs, &no_programs, 0);
		return 0;
	}
	hit.tid = target_tid();
	if (!hit.tid)
		return 0;
	arch_copy_regs(hit.regs, regs);
	find_frame(&hit, site);
	charge(&hit, site->cost_ns);

	// One instruction can follow a call and make the next, or be both entry and exit.
	struct open_call *call = bpf_map_lookup_elem(&open_calls, &hit.key);
	if (site->flags & SITE_ENTRY)
		call = enter(call, &hit);
	if (call && site->follows && call->callee == site->follows)
		end_callee(call, &hit, true);

	__u64 target = site->flags & SITE_INDIRECT ? evaluate(&hit, &site->target) : 0;
	if (!(site->flags & (SITE_EXIT | SITE_RESTART))) {
		if (site->calls)
			at_call(call, &hit, site, target);
	} else if (call && is_taken(site->condition, arch_flags(regs),
				    register_value(&hit, site->target.base), site->target.scale)) {
		at_jump(call, &hit, site, target);
	}
	return 0;
}
