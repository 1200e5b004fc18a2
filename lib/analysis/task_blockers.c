#include "analysis/task_blockers.h"

#include "analysis/thresholds.h"
#include "classify/reasons.h"

// In that function, or 0 if the stack does not pass through it.
static uint32_t line_in(const Dict *dict, uint32_t stack, const Frame *function)
{
	for (; stack; stack = dict_stack(dict, stack)->parent) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, stack)->frame);
		if (frame->flags & FRAME_MARKER &&
		    g_str_equal(dict_string(dict, frame->function), MARKER_TASK))
			break;
		if (frame->function == function->function && frame->file == function->file)
			return frame->line;
	}
	return 0;
}

static void add_after_lock(const Dict *dict, const Frame *locker, Span span, const GArray *all,
			   GArray *overlaps)
{
	g_autoptr(GHashTable) busy = idmap_new(NULL); // ID(line) to the time there
	uint32_t first = UINT32_MAX;

	array_each(const Overlap, other, all) {
		uint32_t line = line_in(dict, other->sample->stack, locker);
		idmap_add(busy, line, other->ns);
		if (line > locker->line &&
		    (double)idmap_get(busy, line) >= MIN_HOLDER_SHARE * (double)span_length(span))
			first = MIN(first, line);
	}
	array_each(const Overlap, other, all)
		if (line_in(dict, other->sample->stack, locker) == first)
			g_array_append_vals(overlaps, other, 1);
}

// What the threads did that have handed results to the process's event loop around that time.
static void find_helpers(Timelines *timelines, uint32_t pid, Span span, GArray *overlaps)
{
	g_autoptr(GArray) around = array_new(Overlap);
	g_autoptr(GHashTable) helpers = idmap_new(NULL);

	timelines_of_peer(timelines, (SamplePeer){ .pid = pid },
			  (Span){ span.start_ns - HANDOVER_REACH_NS,
				  span.end_ns + HANDOVER_REACH_NS },
			  around);
	array_each(const Overlap, loop, around)
		if (loop->sample->reason == REASON_HANDED_OVER && loop->sample->peer.id &&
		    g_hash_table_add(helpers, ID(loop->sample->peer.id)))
			timelines_of_peer(timelines, loop->sample->peer, span, overlaps);
}

// Helpers that mostly rest are not what the future is for.
static void add_busy_helpers(Timelines *timelines, uint32_t pid, Span span, GArray *overlaps)
{
	g_autoptr(GArray) all = array_new(Overlap);
	double busy_ns = 0;

	find_helpers(timelines, pid, span, all);
	array_each(const Overlap, helper, all)
		busy_ns += helper->sample->flags & SAMPLE_IDLE ? 0 : (double)helper->ns;
	if (busy_ns >= MIN_HOLDER_SHARE * (double)span_length(span))
		g_array_append_vals(overlaps, all->data, all->len);
}

void task_blockers_find(Timelines *timelines, const Dict *dict, Owners *owners, WaitKinds *kinds,
			const Sample *wait, Span span, GArray *overlaps)
{
	uint32_t pid = dict_thread(dict, wait->thread)->pid;
	g_autoptr(GArray) all = array_new(Overlap);

	timelines_of_tasks(timelines, pid, span, all);
	array_each(const Overlap, other, all)
		if (wait->peer.stack && other->sample->stack == wait->peer.stack)
			g_array_append_vals(overlaps, other, 1);
	if (!wait->peer.stack && wait_kinds_get(kinds, wait) == WAIT_FUTURE)
		add_busy_helpers(timelines, pid, span, overlaps);
	if (wait->peer.stack || wait_kinds_get(kinds, wait) != WAIT_LOCK)
		return;
	timelines_of_peer(timelines, (SamplePeer){ .pid = pid }, span, all);
	add_after_lock(dict,
		       dict_frame(dict,
				  dict_stack(dict, owners_find_own(owners, wait->stack))->frame),
		       span, all, overlaps);
}
