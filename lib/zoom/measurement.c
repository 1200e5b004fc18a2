#include "zoom/measurement.h"

#include "base/clock.h"
#include "base/intern.h"
#include "report/parts.h"

#include <string.h>

#define MAX_UNFINISHED 20
#define SUFFIX_OF_STUBS "@plt"

// The calls to one function, from all the sites that make them.
typedef struct {
	char *function;
	NamedPlace place; // of the site that took longest
	struct tally tally;
	uint64_t open, sites;
	double observed_ns, whole_ns, heaviest_ns; // whole is the estimate for the whole window
	bool is_tail, is_retired;
} Row;

static void row_free(void *row)
{
	g_free(((Row *)row)->function);
	g_free(row);
}

static char *callee_name(const Measurement *m, uint32_t index)
{
	const PlannedCall *call = &g_array_index(m->plan->calls, PlannedCall, index);
	FileOffset place = { m->place.binary, call->target };

	if (!call->target &&
	    !target_locate(m->target, m->tallies[TALLY_FIRST_CALL + index].target, &place))
		return g_strdup("[indirect call]");
	const char *name = target_name(m->target, place).function;
	return g_strndup(name, strlen(name) - (g_str_has_suffix(name, SUFFIX_OF_STUBS) ?
						       strlen(SUFFIX_OF_STUBS) :
						       0));
}

static bool is_in_callee(const Measurement *m, const struct open_call *call)
{
	return call->callee && call->callee_epoch == m->tallies[call->callee].epoch;
}

static uint64_t open_in(const Measurement *m, uint32_t tally)
{
	uint64_t count = 0;

	array_each(const struct open_call, call, m->open_calls)
		count += call->callee == tally && is_in_callee(m, call);
	return count;
}

// Takes function.
static Row *row_for(GPtrArray *rows, char *function, bool is_tail)
{
	for (Row **row = (Row **)rows->pdata; row && row < (Row **)rows->pdata + rows->len; row++) {
		if (!strcmp((*row)->function, function) && (*row)->is_tail == is_tail) {
			g_free(function);
			return *row;
		}
	}
	Row *row = g_new0(Row, 1);
	row->function = function;
	row->is_tail = is_tail;
	g_ptr_array_add(rows, row);
	return row;
}

// One interrupt in a retired site's few calls would be scaled up too. But slow calls that went
// unseen are in the function's unexplained time, so there were no more than that holds.
static double estimate_ns(const Measurement *m, const struct tally *tally, const Arm *arm)
{
	uint64_t slow_ns = SLOW_FACTOR * tally_percentile(&m->tallies[TALLY_FUNCTION], 0.5);
	double scale = race_scale(m->race, arm), whole_ns = (double)tally->sum_ns * scale;
	double unseen_ns = tally_totals(tally, slow_ns).slow.ns * (scale - 1);
	double unexplained_ns = tally_totals(&m->tallies[TALLY_REST], slow_ns).slow.ns;

	return MAX(whole_ns - (slow_ns ? MAX(unseen_ns - unexplained_ns, 0) : 0), 0);
}

static void add_site(const Measurement *m, uint32_t index, GPtrArray *rows)
{
	const PlannedCall *call = &g_array_index(m->plan->calls, PlannedCall, index);
	const struct tally *tally = &m->tallies[TALLY_FIRST_CALL + index];
	const Arm *arm = &g_array_index(m->race->arms, Arm, index);
	uint64_t open = open_in(m, TALLY_FIRST_CALL + index);

	if (!tally->returned && !tally->abandoned && !open)
		return;
	Row *row = row_for(rows, callee_name(m, index), call->is_tail);
	double whole_ns = estimate_ns(m, tally, arm);
	if (!row->sites++ || whole_ns > row->heaviest_ns) {
		FileOffset site = { m->place.binary,
				    g_array_index(m->plan->sites, struct site, call->site).offset };
		row->place = target_name(m->target, site);
		row->heaviest_ns = whole_ns;
		row->observed_ns = call->is_tail ? m->race->seen.ns : arm->seen.ns;
	}
	tally_add(&row->tally, tally);
	row->open += open;
	row->whole_ns += whole_ns;
	row->is_retired |= arm->is_retired;
}

static int by_weight(const void *left, const void *right)
{
	const Row *a = *(const Row *const *)left, *b = *(const Row *const *)right;
	return COMPARE(b->whole_ns, a->whole_ns) ?: strcmp(a->function, b->function);
}

static json_t *latency_json(const Row *row, uint64_t ns)
{
	return row->tally.returned && !row->is_tail ? json_count(ns) : json_null();
}

static json_t *row_json(const Row *row, uint64_t count, double whole_ns)
{
	const struct tally *tally = &row->tally;
	uint64_t total_ns = MAX(tally->sum_ns, 0);
	json_t *json = json_pack("{ss so so so so so so sb}", "function", row->function, "count",
				 json_count(count), "observed_ns",
				 json_count((uint64_t)row->observed_ns), "mean_ns",
				 latency_json(row, total_ns / MAX(tally->returned, 1)), "p50_ns",
				 latency_json(row, tally_percentile(tally, 0.5)), "p99_ns",
				 latency_json(row, tally_percentile(tally, 0.99)), "share",
				 tally->returned && !row->is_tail ?
					 json_real(row->whole_ns / MAX(whole_ns, 1)) :
					 json_null(),
				 "retired", row->is_retired);

	json_object_update_new(
		json,
		json_pack("{so so so ss ss? so}", "max_ns", latency_json(row, tally->longest_ns),
			  "total_ns", latency_json(row, total_ns), "unreturned",
			  json_count(count - MIN(tally->returned, count)), "module",
			  row->place.module, "file", *row->place.file ? row->place.file : NULL,
			  "line", row->place.line ? json_count(row->place.line) : json_null()));
	if (row->is_tail)
		json_object_set_new(json, "tail_call", json_true());
	if (tally->has_many_targets)
		json_object_set_new(json, "other_targets", json_true());
	return json;
}

// The time that shares are of. Calls that did not return bring only what their callees took.
static double whole_time(const Measurement *m, const GPtrArray *rows)
{
	double own_ns = (double)(m->tallies[TALLY_FUNCTION].sum_ns + m->state->unfinished_ns);
	double callees_ns = 0;

	array_each(const struct open_call, call, m->open_calls)
		own_ns += (double)call->explained_ns;
	for (guint i = 0; i < rows->len; i++)
		callees_ns += ((const Row *)rows->pdata[i])->whole_ns;
	return MAX(own_ns, callees_ns);
}

static json_t *calls_json(const Measurement *m)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
	FileOffset entry = { m->place.binary, m->plan->summary.parts[0].offset };
	g_autofree Row *own = g_new0(Row, 1);
	json_t *calls = json_array();

	for (uint32_t i = 0; i < m->plan->calls->len; i++)
		add_site(m, i, rows);
	g_ptr_array_sort(rows, by_weight);
	double whole_ns = whole_time(m, rows);

	own->place = target_name(m->target, entry);
	own->function = (char *)own->place.function;
	own->tally = m->tallies[TALLY_FUNCTION];
	own->observed_ns = m->race->seen.ns;
	own->whole_ns = 1;
	json_array_append_new(calls, row_json(own, m->state->calls, 1));
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		uint64_t count = row->tally.returned + row->tally.abandoned + row->open;
		json_array_append_new(calls, row_json(row, count, whole_ns));
	}
	return calls;
}

// By doublings, from the first that has a call to the last.
static json_t *histogram_json(const struct tally *tally)
{
	json_t *histogram = json_array();
	uint64_t seen = 0;

	for (uint32_t first = 0; seen < tally->returned && first < BUCKET_COUNT;
	     first += 1 << BUCKET_BITS) {
		uint32_t end = first + (1 << BUCKET_BITS);
		uint64_t count = 0;
		for (uint32_t i = first; i < end; i++)
			count += tally->buckets[i];
		if ((seen += count))
			json_array_append_new(
				histogram, json_pack("{so so so}", "from_ns",
						     json_count(tally_bucket_start(first)), "to_ns",
						     json_count(tally_bucket_start(end)), "count",
						     json_count(count)));
	}
	return histogram;
}

static int by_age(const void *a, const void *b)
{
	return COMPARE(((const struct open_call *)a)->start.time_ns,
		       ((const struct open_call *)b)->start.time_ns);
}

static json_t *unfinished_json(const Measurement *m)
{
	g_autoptr(GArray) calls = g_array_copy((GArray *)m->open_calls);
	json_t *list = json_array();

	g_array_sort(calls, by_age);
	array_each(const struct open_call, call, calls) {
		if (!call->start.time_ns || json_array_size(list) == MAX_UNFINISHED)
			continue;
		g_autofree char *callee = is_in_callee(m, call) ?
						  callee_name(m, call->callee - TALLY_FIRST_CALL) :
						  NULL;
		int64_t age_ns = MAX(m->end_ns - (int64_t)call->start.time_ns, 0);
		json_array_append_new(list,
				      json_pack("{so so ss?}", "tid", json_count(call->tid),
						"age_ns", json_count(age_ns), "callee", callee));
	}
	return list;
}

static G_GNUC_PRINTF(2, 3) void add_note(json_t *notes, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_array_append_new(notes, json_vsprintf(format, args));
	va_end(args);
}

static void note_coverage(const Measurement *m, json_t *notes)
{
	uint32_t untimed = m->plan->summary.skipped_calls, unseen = 0;

	for (uint32_t i = 0; i < m->plan->calls->len; i++) {
		const Arm *arm = &g_array_index(m->race->arms, Arm, i);
		if (g_array_index(m->plan->calls, PlannedCall, i).is_tail)
			continue;
		untimed += arm->is_unusable;
		unseen += !arm->is_unusable && !arm->seen.ns;
	}
	if (untimed)
		add_note(
			notes,
			"%u of the call sites could not have probes; their time counts as the function's own.",
			untimed);
	if (unseen)
		add_note(
			notes,
			"%u of the call sites did not get a turn, as only %zu have probes at once; zoom for longer.",
			unseen, m->race->room);
}

static json_t *notes_json(const Measurement *m)
{
	const struct tally *own = &m->tallies[TALLY_FUNCTION];
	json_t *notes = json_array();

	if (m->ending == END_BUDGET)
		add_note(
			notes,
			"Ended early: the probes cost the process more than %.0f%% of a CPU. The figures hold until then; for a longer look, zoom into a caller.",
			100 * ZOOM_BUDGET);
	if (m->ending == END_EXIT)
		add_note(notes, "Ended early: the process exited.");
	if (!m->state->calls && m->open_calls->len)
		add_note(notes, "It was entered before the zoom; shares are of its callees' time.");
	else if (!m->state->calls)
		add_note(
			notes,
			"No call began in this time. Zoom for longer, or into a caller: calls that the compiler inlined are not seen.");
	if (own->returned && own->sum_ns < (int64_t)m->state->cost_ns)
		add_note(
			notes,
			"The probes cost more than the function itself. Their cost is subtracted, but it varies, so short times are rough.");
	if (m->state->lost)
		add_note(
			notes,
			"%s calls were counted but not timed, because %s were open at once; zoom for less time.",
			text_count(m->state->lost).s, text_count(ZOOM_MAX_OPEN_CALLS).s);
	note_coverage(m, notes);
	return notes;
}

json_t *zoom_build(const Measurement *m)
{
	static const char *const endings[] = { "deadline", "exit", "budget", "interrupt" };
	json_t *window = json_span(m->window);

	json_object_update_new(window, json_pack("{s[] sn}", "gaps", "resolution"));
	json_t *quality = json_pack("{so s{so} sn sn sn so}", "samples", json_count(m->state->hits),
				    "lost", "open_calls", json_count(m->state->lost),
				    "complete_stacks", "named_frames", "idle_hidden_ns", "notes",
				    notes_json(m));
	return json_pack("{so ss ss ss so ss ss so so so so so}", "window", window, "scope", "all",
			 "metric", "wall", "unit", metric_unit(METRIC_WALL), "pid",
			 json_count(m->state->pid), "method", method_names[m->race->method],
			 "ended", endings[m->ending], "probe_cost_ns",
			 json_count(m->state->cost_ns), "calls", calls_json(m), "histogram",
			 histogram_json(&m->tallies[TALLY_FUNCTION]), "unfinished",
			 unfinished_json(m), "quality", quality);
}
