#include "zoom/measurement.h"

#include <string.h>

#define MAX_UNFINISHED 20
#define SUFFIX_OF_STUBS "@plt"

static void row_free(void *row)
{
	g_free(((TimedCalls *)row)->function);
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
static TimedCalls *row_for(GPtrArray *rows, char *function, bool is_tail)
{
	for (TimedCalls **row = (TimedCalls **)rows->pdata;
	     row && row < (TimedCalls **)rows->pdata + rows->len; row++) {
		if (!strcmp((*row)->function, function) && (*row)->is_tail == is_tail) {
			g_free(function);
			return *row;
		}
	}
	TimedCalls *row = g_new0(TimedCalls, 1);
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
	TimedCalls *row = row_for(rows, callee_name(m, index), call->is_tail);
	double whole_ns = estimate_ns(m, tally, arm);
	if (!row->sites++ || whole_ns > row->heaviest_ns) {
		FileOffset site = { m->place.binary,
				    g_array_index(m->plan->sites, struct site, call->site).offset };
		row->place = target_name(m->target, site);
		row->heaviest_ns = whole_ns;
		row->observed_ns = call->is_tail ? m->race->seen.ns : arm->seen.ns;
	}
	tally_add(&row->tally, tally);
	row->count += tally->returned + tally->abandoned + open;
	row->whole_ns += whole_ns;
	row->is_retired |= arm->is_retired;
}

static int by_weight(const void *left, const void *right)
{
	const TimedCalls *a = *(const TimedCalls *const *)left,
			 *b = *(const TimedCalls *const *)right;
	return COMPARE(b->whole_ns, a->whole_ns) ?: strcmp(a->function, b->function);
}

// The time that shares are of. Calls that did not return bring only what their callees took.
static double whole_time(const Measurement *m, const GPtrArray *rows)
{
	double own_ns = (double)(m->tallies[TALLY_FUNCTION].sum_ns + m->state->unfinished_ns);
	double callees_ns = 0;

	array_each(const struct open_call, call, m->open_calls)
		own_ns += (double)call->explained_ns;
	for (guint i = 0; i < rows->len; i++)
		callees_ns += ((const TimedCalls *)rows->pdata[i])->whole_ns;
	return MAX(own_ns, callees_ns);
}

static GPtrArray *list_calls(const Measurement *m)
{
	GPtrArray *rows = g_ptr_array_new_with_free_func(row_free);
	FileOffset entry = { m->place.binary, m->plan->summary.parts[0].offset };
	TimedCalls *own = g_new0(TimedCalls, 1);

	for (uint32_t i = 0; i < m->plan->calls->len; i++)
		add_site(m, i, rows);
	g_ptr_array_sort(rows, by_weight);
	double whole_ns = MAX(whole_time(m, rows), 1);
	for (guint i = 0; i < rows->len; i++) {
		TimedCalls *row = rows->pdata[i];
		row->share = row->whole_ns / whole_ns;
	}
	own->place = target_name(m->target, entry);
	own->function = g_strdup(own->place.function);
	own->tally = m->tallies[TALLY_FUNCTION];
	own->count = m->state->calls;
	own->observed_ns = m->race->seen.ns;
	own->share = 1;
	g_ptr_array_insert(rows, 0, own);
	return rows;
}

static int by_age(const void *a, const void *b)
{
	return COMPARE(((const struct open_call *)a)->start.time_ns,
		       ((const struct open_call *)b)->start.time_ns);
}

static GArray *list_unfinished(const Measurement *m)
{
	g_autoptr(GArray) calls = g_array_copy((GArray *)m->open_calls);
	GArray *list = array_new(UnfinishedCall);

	g_array_sort(calls, by_age);
	array_each(const struct open_call, call, calls) {
		if (!call->start.time_ns || list->len == MAX_UNFINISHED)
			continue;
		UnfinishedCall unfinished = {
			call->tid, MAX(m->end_ns - (int64_t)call->start.time_ns, 0),
			is_in_callee(m, call) ? callee_name(m, call->callee - TALLY_FIRST_CALL) :
						NULL
		};
		g_array_append_val(list, unfinished);
	}
	return list;
}

ZoomResult *zoom_result_new(const Measurement *m)
{
	ZoomResult result = { list_calls(m), list_unfinished(m), m->plan->summary.skipped_calls };

	for (uint32_t i = 0; i < m->plan->calls->len; i++) {
		const Arm *arm = &g_array_index(m->race->arms, Arm, i);
		if (g_array_index(m->plan->calls, PlannedCall, i).is_tail)
			continue;
		result.unusable_sites += arm->is_unusable;
		result.unseen_sites += !arm->is_unusable && !arm->seen.ns;
	}
	return g_memdup2(&result, sizeof(result));
}

void zoom_result_free(ZoomResult *result)
{
	array_each(UnfinishedCall, call, result->unfinished)
		g_free(call->callee);
	g_array_unref(result->unfinished);
	g_ptr_array_unref(result->calls);
	g_free(result);
}
