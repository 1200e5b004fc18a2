#include "loop.h"

#include "base/intern.h"

// A thread as the sweeps at the loop's two ends saw it.
typedef struct {
	struct event first, last;
} Ends;

Loop *loop_new(void)
{
	Loop loop = { .records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free),
		      .threads = idmap_new(g_free) };

	return g_memdup2(&loop, sizeof(loop));
}

void loop_free(Loop *loop)
{
	g_ptr_array_unref(loop->records);
	g_hash_table_unref(loop->threads);
	g_free(loop);
}

static Ends *ends_of(const Loop *loop, const struct event *event)
{
	return g_hash_table_lookup(loop->threads, ID(event->who.id));
}

static void see_sweep(Loop *loop, const struct event *event)
{
	if (!loop->span.start_ns)
		g_hash_table_insert(loop->threads, ID(event->who.id),
				    g_memdup2(&(Ends){ *event }, sizeof(Ends)));
	else if (ends_of(loop, event))
		ends_of(loop, event)->last = *event;
}

// `record` takes more kinds than a daemon does.
static bool is_a_daemons(const struct record *record)
{
	return record->type == RECORD_CPU || record->type == RECORD_WAIT ||
	       record->type == RECORD_WAKING || record->type == RECORD_PREEMPT ||
	       record->type == RECORD_SWEEP || record->type == RECORD_SWEPT;
}

void loop_add(Loop *loop, struct record *record)
{
	const struct swept_record *swept = record->type == RECORD_SWEPT ? (void *)record : NULL;
	bool has_begun = loop->span.start_ns;

	if (record->type == RECORD_SWEEP)
		see_sweep(loop, (const void *)record);
	if (swept && !swept->is_warm_up) {
		loop->span = (Span){ loop->span.start_ns ?: (int64_t)record->time_ns,
				     (int64_t)record->time_ns };
		loop->swept_ns = swept->start_ns;
	}
	if (has_begun && is_a_daemons(record))
		g_ptr_array_add(loop->records, record);
	else
		record_free(record);
}

static bool goes_on(const Loop *loop, const struct record *record)
{
	if (record->type == RECORD_SWEPT)
		return true;
	const Ends *ends = ends_of(loop, (const void *)record);
	return ends && (int64_t)ends->last.head.time_ns >= loop->swept_ns &&
	       (int64_t)record->time_ns <= loop->span.end_ns;
}

void loop_close(Loop *loop)
{
	for (guint i = loop->records->len; i-- > 0;)
		if (!goes_on(loop, loop->records->pdata[i]))
			g_ptr_array_remove_index(loop->records, i);
}

static void move(__u64 *time_ns, int64_t by_ns)
{
	*time_ns += *time_ns ? by_ns : 0;
}

// The two sweeps are not quite a turn apart. The state that the thread is most in takes the rest.
static void advance_totals(struct totals *totals, const Ends *ends, int64_t by_ns)
{
	uint64_t steps[STATE_COUNT];
	int most = 0;

	for (int state = 0; state < STATE_COUNT; state++) {
		steps[state] = ends->last.totals.ns[state] - ends->first.totals.ns[state];
		most = steps[state] > steps[most] ? state : most;
		totals->ns[state] += steps[state];
		by_ns -= (int64_t)steps[state];
	}
	totals->ns[most] += by_ns;
}

bool loop_sleeps_through(const Loop *loop, const struct event *event)
{
	const Ends *ends = ends_of(loop, event);

	return ends->last.wait.seq == ends->first.wait.seq;
}

static void advance_event(struct event *event, const Ends *ends, int64_t by_ns)
{
	uint64_t waits = ends->last.wait.seq - ends->first.wait.seq;

	if (event->head.type == RECORD_SWEEP)
		advance_totals(&event->totals, ends, by_ns);
	if (event->head.type == RECORD_WAIT)
		move(&event->waking_ns, by_ns);
	if (!waits) // It sleeps through every turn.
		return;
	event->wait.seq += event->wait.seq ? waits : 0;
	move(&event->wait.start_ns, by_ns);
	move(&event->wait.wake_ns, by_ns);
	move(&event->wait.end_ns, by_ns);
}

struct record *loop_next_turn(Loop *loop, guint index)
{
	struct record *record = loop->records->pdata[index];
	int64_t by_ns = span_length(loop->span);

	record->time_ns += by_ns;
	if (record->type == RECORD_SWEPT) {
		((struct swept_record *)record)->start_ns += by_ns;
		((struct swept_record *)record)->counted = (Span){};
	} else {
		advance_event((void *)record, ends_of(loop, (void *)record), by_ns);
	}
	return record;
}
