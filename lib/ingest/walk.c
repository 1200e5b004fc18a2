#include "ingest/walk.h"

#include "ingest/made_frames.h"
#include "records/snapshot.h"
#include "runtime/rule_query.h"
#include "unwind/unwind.h"

#include <linux/futex.h>
#include <sys/syscall.h>

typedef struct {
	WalkInputs inputs;
	const Mapping *last; // consecutive frames are mostly in one file
	RuleQuery query;
	const struct made_frames *made; // or NULL
	struct region loop;		// of an interpreter
	size_t depth;			// the frames whose rules have been found
} StackWalk;

static const Mapping *find_mapping(StackWalk *walk, uint64_t pc)
{
	if (!walk->last || pc < walk->last->start || pc >= walk->last->end)
		walk->last = address_space_find(walk->inputs.space, pc);
	return walk->last;
}

static bool is_code(void *walk, uint64_t pc)
{
	return find_mapping(walk, pc);
}

// Only generated code is trusted to keep a frame pointer, with the part that its runtime made ahead
// of time and put in its binary without tables. Elsewhere that guess would skip a caller or invent
// one.
static const Rule *find_rule(void *data, uint64_t pc)
{
	StackWalk *walk = data;
	const Mapping *mapping = find_mapping(walk, pc);

	if (!mapping)
		return NULL;
	if (!mapping->binary)
		return &rule_frame_pointer;
	return rule_cache_find(walk->inputs.rules, mapping->binary, pc - mapping->start + mapping->offset) ?:
		       walk->inputs.code_map || walk->made ? &rule_frame_pointer :
							     NULL;
}

static const Rule *find_made_rule(StackWalk *walk, uint64_t pc, uint64_t sp)
{
	const struct made_frames *made = walk->made;

	if (made && made_frame_rule(made_frame_at(made, pc, sp), sp, &walk->query.found))
		return &walk->query.found;
	// A process that writes a perf map has been told to keep them.
	if (made && runtimes[made->runtime]->lacks_frame_pointers && !walk->inputs.code_map)
		return NULL;
	return runtimes_find_rule(&walk->query, pc, sp);
}

static const Rule *find_next_rule(void *data, uint64_t pc)
{
	StackWalk *walk = data;
	StackBuilder *builder = walk->inputs.builder;
	const Rule *rule = find_rule(walk, pc);

	walk->query.is_loop = pc - walk->loop.address < walk->loop.bytes;
	if (rule == &rule_frame_pointer)
		rule = find_made_rule(walk, pc, builder->sps[walk->depth]);
	builder->in_loop[walk->depth++] = walk->query.is_loop;
	return rule;
}

static bool has_own_rule(StackWalk *walk, uint64_t pc)
{
	const Mapping *mapping = find_mapping(walk, pc);

	return mapping && mapping->binary &&
	       rule_cache_find(walk->inputs.rules, mapping->binary,
			       pc - mapping->start + mapping->offset);
}

static Landing find_landing(void *data, uint64_t address)
{
	StackWalk *walk = data;
	const Mapping *mapping = find_mapping(walk, address - 1);

	return mapping && mapping->binary ?
		       rule_cache_landing(walk->inputs.rules, mapping->binary,
					  address - mapping->start + mapping->offset) :
		       LANDING_AFTER_CALL;
}

static void add_frame(StackWalk *walk, uint64_t pc)
{
	const Mapping *mapping = find_mapping(walk, pc);
	StackBuilder *builder = walk->inputs.builder;

	if (!mapping) {
		stack_builder_add(builder, RAW_UNMAPPED, 0);
		return;
	}
	// Some runtimes keep the code that they make in a memfd.
	bool may_be_generated = walk->inputs.code_map &&
				(!mapping->binary ||
				 g_str_has_prefix(mapping->binary->path, "/memfd:"));
	char *name = may_be_generated ? code_map_find(walk->inputs.code_map, pc) : NULL;
	if (name || !mapping->binary)
		stack_builder_add(builder, name ? RAW_NAMED : RAW_ANONYMOUS, 0)->function = name;
	else
		stack_builder_add(builder, RAW_FILE, pc - mapping->start + mapping->offset)
			->binary = mapping->binary;
}

// Adds the functions of the native frame at that depth, if its runtime has named them.
static bool add_made_frame(StackWalk *walk, Splice *splice, size_t depth, size_t count)
{
	StackBuilder *builder = walk->inputs.builder;
	const struct made_frame *frame = made_frame_at(walk->made, builder->pcs[depth],
						       builder->sps[depth]);

	if (!frame && depth + 1 < count)
		frame = made_frame_below(walk->made, builder->sps[depth + 1]);
	if (frame)
		splice_add(splice, walk->made->runtime, &frame->code, builder);
	return frame;
}

// Compiled code that runs in the frame of the interpreter's loop shows as that, so that the
// script's functions have one path whichever way they run.
static uint64_t shown_pc(const StackWalk *walk, size_t depth)
{
	const StackBuilder *builder = walk->inputs.builder;
	uint64_t pc = builder->pcs[depth];

	return builder->in_loop[depth] && pc - walk->loop.address >= walk->loop.bytes ?
		       walk->loop.address :
		       pc;
}

// Returns whether the walk was complete.
static bool unwind_user(UnwoundStack *unwound, const struct event *event, const Snapshot *snapshot,
			StackWalk *walk, UnwindKey *key)
{
	StackBuilder *builder = walk->inputs.builder;
	uint64_t *pcs = builder->pcs, *sps = builder->sps;
	size_t count;

	walk->query = (RuleQuery){ event, snapshot, walk->inputs.space, walk->inputs.rules,
				   walk->inputs.code_map };
	walk->loop = event_heap_stack(event) ? event_heap_stack(event)->loop : (struct region){};
	UnwindEnd end = unwind(
		snapshot, &(RuleSource){ is_code, find_next_rule, walk, sps, key, find_landing },
		pcs, &count);
	Splice splice = splice_begin(walk->inputs.codes, event);
	size_t walked = count;
	splice_place(&splice, builder, count, end == UNWIND_COMPLETE);
	if (end != UNWIND_COMPLETE || splice.is_cut) {
		bool too_large = (end == UNWIND_OUT_OF_BYTES &&
				  (event->flags & EVENT_CAPPED || count == MAX_USER_FRAMES)) ||
				 (splice.is_cut && splice.stack->is_too_deep);
		unwound->flags |= too_large ? SAMPLE_CAPPED :
					      SAMPLE_BROKEN | (has_own_rule(walk, pcs[count - 1]) ?
								       SAMPLE_ASTRAY :
								       0);
		stack_builder_add_marker(builder, MARKER_TRUNCATED);
		count = splice_cut(&splice, sps, count, builder);
	} else {
		unwound->positions = positions_new(count);
	}
	// Outermost first. After each native frame come the interpreted ones that it runs.
	for (size_t i = 0; count--; i++) {
		if (unwound->positions)
			unwound->positions->at[i] = (FramePosition){ pcs[count], sps[count],
								     builder->draft.count };
		if (!walk->made || !add_made_frame(walk, &splice, count, walked))
			add_frame(walk, shown_pc(walk, count));
		if (splice.left)
			splice_above(&splice, sps[count], builder);
	}
	if (event->flags & EVENT_THROTTLED)
		stack_builder_add_marker(builder, MARKER_QUOTA);
	unwound->user = stack_builder_finish(builder);
	unwound->flags |= splice.is_partial ? SAMPLE_PARTIAL_SCRIPT : 0;
	return end == UNWIND_COMPLETE;
}

// arm64 lets interrupts in before it has noted the syscall's number.
static bool may_be_in_sigreturn(const struct event *event)
{
	return event->syscall == SYS_rt_sigreturn ||
	       (MACHINE_IS_ARM64 && event->syscall < 0 && event_stack(event)->kernel_depth);
}

// A syscall that does not return can be a function's last instruction. The saved pc is then in
// padding, or for a signal's trampoline often in the next function.
static uint64_t bytes_past_end(StackWalk *walk, const struct event *event, uint64_t pc)
{
	enum { SYSCALL_BYTES = sizeof(SYSCALL_INSTRUCTION) - 1 };
	const Rule *before = may_be_in_sigreturn(event) ? find_rule(walk, pc - SYSCALL_BYTES) :
							  NULL;

	// Unlike a runtime's made-up calls, a trampoline restores every register.
	if (before && before->flags & RULE_SIGNAL && before->saved_count == REG_COUNT)
		return SYSCALL_BYTES;
	return event->syscall >= 0 && !find_rule(walk, pc) && find_rule(walk, pc - 1);
}

static void walk_user(UnwoundStack *unwound, const struct event *event, StackWalk *walk)
{
	Snapshot snapshot = event_snapshot(event);
	const WalkInputs *inputs = &walk->inputs;
	// Outside a syscall a thread is seldom at the same instruction twice.
	bool may_recur = event->syscall >= 0 && !inputs->code_map &&
			 !(event->flags & (EVENT_HEAP_STACK | EVENT_INTERPRETED | EVENT_THROTTLED));
	UnwindKey *key = may_recur ? &inputs->builder->key : NULL;

	if (may_recur && unwind_cache_find(inputs->cache, inputs->space, &snapshot, unwound))
		return;
	uint64_t overshoot = bytes_past_end(walk, event, snapshot.regs[REG_PC]);
	snapshot.regs[REG_PC] -= overshoot;
	key = overshoot ? NULL : key;
	if (unwind_user(unwound, event, &snapshot, walk, key) && key)
		unwind_cache_add(inputs->cache, inputs->space, &snapshot, key, unwound);
}

// In a stripped glibc, pthread_join leaves no named frame. It is the one wait on a shared futex
// that expects a tid at that field's place in the thread's control block.
static bool is_join(const struct event *event, const struct stack *stack)
{
	enum { TID_FIELD = 0x10, BLOCK_ALIGNMENT = 64 };
	uint32_t operation = stack->regs[REG_SECOND] & ~FUTEX_CLOCK_REALTIME;
	uint32_t expected = stack->regs[REG_THIRD];

	return event->syscall == SYS_futex && !(event->flags & EVENT_COMPAT) &&
	       (operation == FUTEX_WAIT_BITSET || operation == FUTEX_WAIT) && expected > 2 &&
	       expected <= 1 << 22 && stack->regs[REG_FIRST] % BLOCK_ALIGNMENT == TID_FIELD;
}

static bool is_timer(const struct event *event, const struct stack *stack)
{
	if (event->flags & EVENT_COMPAT)
		return false;
	switch (event->syscall) {
#ifdef SYS_select
	case SYS_select:
#endif
	case SYS_pselect6:
		return !(uint32_t)stack->regs[REG_FIRST];
#ifdef SYS_poll
	case SYS_poll:
#endif
	case SYS_ppoll:
		return !(uint32_t)stack->regs[REG_SECOND];
	default:
		return false;
	}
}

UnwoundStack *walk_event(const struct event *event, WalkInputs inputs)
{
	const struct stack *stack = event_stack(event);
	StackWalk walk = { inputs, .made = event_made_frames(event) };
	StackBuilder *builder = inputs.builder;

	if (!stack && event->flags & EVENT_FIRST_RUN)
		return unwound_of_marker(builder, MARKER_NEW_THREAD, 0);
	if (!stack)
		return unwound_of_marker(builder, MARKER_NO_STACK, SAMPLE_STACKLESS);

	UnwoundStack *unwound = unwound_new(stack->kernel, MIN(stack->kernel_depth, KERNEL_FRAMES));
	if (!(event->flags & EVENT_NO_USER))
		walk_user(unwound, event, &walk);
	else if (event->flags & EVENT_THROTTLED)
		unwound->user = user_stack_of_marker(builder, MARKER_QUOTA);
	unwound->watermark = stack->watermark;
	unwound->task_id = event_heap_stack(event) ? event_heap_stack(event)->task_id :
						     stack->bounds.task_id;
	unwound->target = event->flags & EVENT_WAITED ? wait_target_new(&stack->waited) : NULL;
	unwound->object = stack->regs[event->flags & EVENT_COMPAT ? REG_COMPAT_FIRST : REG_FIRST];
	unwound->from_hook = event->head.type != RECORD_CPU && event->head.type != RECORD_EVENT;
	unwound->flags |= (event->flags & EVENT_SOFTIRQ ? SAMPLE_SOFTIRQ : 0) |
			  (is_join(event, stack) ? SAMPLE_JOIN : 0) |
			  (is_timer(event, stack) ? SAMPLE_TIMER : 0) |
			  (event->flags & EVENT_UNKNOWN_RUNTIME ? SAMPLE_UNKNOWN_RUNTIME : 0);
	return unwound;
}

UnwoundStack *walk_task(const struct tasks_record *record, const struct parked_task *task,
			WalkInputs inputs)
{
	const struct heap_frame *frames = record_task_frames(record) + task->first_frame;
	UnwoundStack *unwound = unwound_new(NULL, 0);
	Splice splice = { inputs.codes, &record->who };
	StackWalk walk = { inputs };

	for (const struct heap_frame *frame = frames + task->frame_count; frame-- > frames;) {
		if (frame->code && runtimes[record->runtime]->describe)
			splice_add(&splice, record->runtime, frame, inputs.builder);
		else if (frame->place)
			add_frame(&walk, frame->place);
		else
			stack_builder_add_marker(inputs.builder, MARKER_TASK);
		if (!frame->code && !frame->place && task->flags & TASK_CUT)
			stack_builder_add_marker(inputs.builder, MARKER_TRUNCATED);
	}
	unwound->user = stack_builder_finish(inputs.builder);
	unwound->flags = (task->flags & TASK_CUT ? SAMPLE_BROKEN : 0) |
			 (splice.is_partial ? SAMPLE_PARTIAL_SCRIPT : 0);
	return unwound;
}
