#include "ingest/splice.h"

Splice splice_begin(const CodeObjects *codes, const struct event *event)
{
	const struct heap_stack *stack = event_heap_stack(event);
	const struct made_frames *made = event_made_frames(event);

	if (!stack)
		return (Splice){ codes, &event->who, event->flags & EVENT_PARENTS_MEMORY,
				 .is_partial = made ? made->is_partial :
						      event->flags & EVENT_INTERPRETED };
	return (Splice){ codes,
			 &event->who,
			 event->flags & EVENT_PARENTS_MEMORY,
			 stack,
			 MIN(stack->count, HEAP_FRAMES),
			 stack->is_cut,
			 !stack->is_whole };
}

// A function gets its frame before the loop is called for it, and loses it before that returns. So
// only the outer ends of the two stacks are sure to agree. Frames for which no call of the loop is
// left go with the last one, or else with the leaf.
static void place_from_outside(struct heap_stack *stack, size_t left, const StackBuilder *builder,
			       size_t natives)
{
	uint64_t place = builder->sps[0];

	while (left--) {
		if (stack->frames[left].code)
			continue;
		while (natives && !builder->in_loop[natives - 1])
			natives--;
		stack->frames[left].place = place = natives ? builder->sps[--natives] : place;
	}
}

static void place_from_leaf(struct heap_stack *stack, size_t count, const StackBuilder *builder,
			    size_t natives)
{
	for (size_t i = 0, next = 0; i < count; i++) {
		if (stack->frames[i].code)
			continue;
		while (next < natives && !builder->in_loop[next])
			next++;
		stack->frames[i].place = next < natives ? builder->sps[next++] : UINT64_MAX;
	}
}

void splice_place(Splice *splice, const StackBuilder *builder, size_t count, bool is_whole)
{
	struct heap_stack *stack = (struct heap_stack *)splice->stack;
	const struct identity *who = splice->who;

	if (!stack || !stack->loop.bytes)
		return;
	if (stack->is_of_first_thread && who->tid != who->pid)
		*splice = (Splice){};
	else if (is_whole && !splice->is_cut)
		place_from_outside(stack, splice->left, builder, count);
	else
		place_from_leaf(stack, splice->left, builder, count);
}

void splice_add(Splice *splice, RuntimeId runtime, const struct heap_frame *frame,
		StackBuilder *builder)
{
	const CodeObject *code = code_objects_find(
		splice->codes,
		code_object_key(splice->who, splice->in_parents_memory, runtime, frame), runtime);

	splice->is_partial |= !code->file;
	for (; code; code = code->inlined) {
		RawFrame *raw = stack_builder_add(builder, RAW_SCRIPT, code->first_line);
		raw->language = runtimes[runtime]->language;
		raw->line = code_object_line(code, frame->place);
		raw->function = code->function;
		raw->file = code->file;
	}
}

void splice_above(Splice *splice, uint64_t sp, StackBuilder *builder)
{
	for (; splice->left; splice->left--) {
		const struct heap_frame *frame = &splice->stack->frames[splice->left - 1];
		if (!frame->code && frame->place < sp)
			return;
		if (frame->code)
			splice_add(splice, splice->stack->runtime, frame, builder);
	}
}

// How many native frames lie within the interpreted frames that we have. Between those further out,
// interpreted frames would be missing unseen.
static size_t count_reached(const Splice *splice, const uint64_t *sps, size_t count)
{
	size_t last = splice->left;

	while (last && splice->stack->frames[last - 1].code)
		last--;
	while (count > 1 && (!last || sps[count - 1] > splice->stack->frames[last - 1].place))
		count--;
	return count;
}

size_t splice_cut(Splice *splice, const uint64_t *sps, size_t count, StackBuilder *builder)
{
	size_t reached = splice->is_cut ? count_reached(splice, sps, count) : count;

	splice_above(splice, reached < count ? UINT64_MAX : sps[count - 1], builder);
	return reached;
}
