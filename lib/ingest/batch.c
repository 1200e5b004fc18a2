#include "ingest/batch.h"

static void hold(const RawFrame *frame)
{
	if (frame->binary)
		binary_ref(frame->binary);
	if (frame->function)
		g_ref_string_acquire(frame->function);
	if (frame->file)
		g_ref_string_acquire(frame->file);
}

static void release(const RawFrame *frame)
{
	if (frame->binary)
		binary_unref(frame->binary);
	if (frame->function)
		g_ref_string_release(frame->function);
	if (frame->file)
		g_ref_string_release(frame->file);
}

Trace *trace_new(void)
{
	Trace trace = {
		.user = g_array_sized_new(FALSE, FALSE, sizeof(RawFrame), 16),
		.kernel = g_array_sized_new(FALSE, FALSE, sizeof(RawFrame), 16),
		.marks = g_array_sized_new(FALSE, FALSE, sizeof(Mark), 16),
	};
	return g_memdup2(&trace, sizeof(trace));
}

void trace_free(Trace *trace)
{
	array_each(RawFrame, frame, trace->user)
		release(frame);
	g_array_unref(trace->user);
	g_array_unref(trace->kernel);
	g_array_unref(trace->marks);
	g_free(trace);
}

void trace_add(GArray *part, RawFrame frame)
{
	hold(&frame);
	g_array_append_val(part, frame);
}

void trace_add_marker(Trace *trace, const char *marker)
{
	trace_add(trace->user, (RawFrame){ .address = (uintptr_t)marker, .kind = RAW_MARKER });
}

Batch *batch_new(void)
{
	Batch *batch = g_new0(Batch, 1);

	batch->profile = profile_new();
	intern_init(&batch->frames, sizeof(RawFrame));
	intern_init(&batch->stacks, sizeof(Stack));
	intern_init(&batch->wholes, sizeof(RawStack));

	batch->sites = array_new(WaitSite);
	return batch;
}

void batch_free(Batch *batch)
{
	profile_free(batch->profile);
	for (uint32_t i = 1; i < batch->frames.count; i++)
		release(intern_get(&batch->frames, i));
	intern_clear(&batch->frames);
	intern_clear(&batch->stacks);
	intern_clear(&batch->wholes);

	g_array_unref(batch->sites);
	g_free(batch);
}

static uint32_t add_part(Batch *batch, const GArray *part)
{
	uint32_t stack = 0;

	array_each(const RawFrame, frame, part) {
		uint32_t known = batch->frames.count, index = intern_add(&batch->frames, frame);
		if (index == known)
			hold(frame);
		stack = intern_add(&batch->stacks, &(Stack){ stack, index });
	}
	return stack;
}

uint32_t batch_add_trace(Batch *batch, const Trace *trace)
{
	RawStack whole = { add_part(batch, trace->user), add_part(batch, trace->kernel),
			   trace->from_hook, !!(trace->flags & SAMPLE_SOFTIRQ) };
	return intern_add(&batch->wholes, &whole);
}

uint32_t batch_prefix(const Batch *batch, uint32_t whole, const Trace *trace, size_t frames)
{
	uint32_t stack = ((const RawStack *)intern_get(&batch->wholes, whole))->user;

	for (size_t depth = trace->user->len; depth > frames; depth--)
		stack = ((const Stack *)intern_get(&batch->stacks, stack))->parent;
	return stack;
}
