// Functions with many paths through them. The verifier checks a global function once, but a static
// one anew for every way to reach it, and then follows each of its paths on through the caller.
#include "hint.h"
#include "stack.h"
#include "thread.h"

// The kernel's helper for this matches only a task's innermost namespace.
__noinline int visible_number(__u64 pid_address)
{
	struct pid *pid = (struct pid *)pid_address;
	__u32 depth = BPF_CORE_READ(pid, level);
	char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);

	for (__u32 level = 0; level <= depth && level < MAX_PID_NS_LEVEL; level++) {
		struct upid *upid = (void *)(numbers + level * bpf_core_type_size(struct upid));
		if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_ns)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

static __always_inline const struct interpreter *interpreter_of(const struct event *e)
{
	const struct interpreter *interpreter =
		bpf_task_storage_get(&interpreters, bpf_get_current_task_btf()->group_leader, 0, 0);

	return interpreter && interpreter->process_id == e->who.process_id &&
			       interpreter->exec_id == e->who.exec_id ?
		       interpreter :
		       NULL;
}

// To the verifier, any pointer that a global function gets may be NULL.
__noinline int plan_stack(struct event *e, struct bounds *bounds)
{
	if (!e || !bounds || e->flags & EVENT_NO_USER)
		return false;
	const struct interpreter *interpreter = interpreter_of(e);
	if (interpreter)
		find_lent_stack(interpreter, bounds->thread_pointer, &bounds->lent);
	if (plan_regions(e->plan, bounds))
		e->flags |= EVENT_CAPPED;
	return interpreter != NULL;
}

__noinline int list_heap_frames(struct stack_record *record, struct heap_stack *out)
{
	const struct interpreter *interpreter = record ? interpreter_of(&record->event) : NULL;

	if (!interpreter || !out)
		return 0;
	record->event.flags |= EVENT_HEAP_STACK;
	walk_heap_stack(interpreter, out, &record->stack);
	return 0;
}
