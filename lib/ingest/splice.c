#include "ingest/splice.h"

Splice splice_begin(const CodeObjects *codes, const struct event *event)
{
	const struct heap_stack *stack = event_heap_stack(event);

	if (!stack)
		return (Splice){ .is_partial = event->flags & EVENT_INTERPRETED };
	return (Splice){ codes,		event,		 stack, MIN(stack->count, HEAP_FRAMES),
			 stack->is_cut, !stack->is_whole };
}

static void add_frame(Splice *splice, const struct heap_frame *frame, StackBuilder *builder)
{
	RuntimeId runtime = splice->stack->runtime;
	const CodeObject *code = code_objects_find(
		splice->codes, code_object_key(&splice->event->who, frame), runtime);
	RawFrame *raw = stack_builder_add(builder, RAW_SCRIPT, code->first_line);

	raw->language = runtimes[runtime]->language;
	raw->line = code_object_line(code, frame->place);
	raw->function = code->function;
	raw->file = code->file;
	splice->is_partial |= !code->file;
}

void splice_above(Splice *splice, uint64_t sp, StackBuilder *builder)
{
	for (; splice->left; splice->left--) {
		const struct heap_frame *frame = &splice->stack->frames[splice->left - 1];
		if (!frame->code && frame->place < sp)
			return;
		if (frame->code)
			add_frame(splice, frame, builder);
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
