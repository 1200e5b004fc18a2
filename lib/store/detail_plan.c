#include "store/detail_plan.h"

#include "store/core/state.h"

// Reading more makes a query slow. Hours show so little of time that minutes are worth a wait.
#define MAX_DETAIL_ROWS 500000
#define MAX_MINUTE_ROWS 2000000

static void clear_choice(void *choice)
{
	db_unref(((ChosenSegment *)choice)->db);
}

static double rows_in(const Segment *segment, Span window)
{
	Span whole = span_shift(segment->window, segment->clock_ns);

	return (double)segment->rows * (double)span_length(span_clip(whole, window)) /
	       (double)MAX(span_length(whole), 1);
}

// The coarsest form to use of a segment that the window holds whole, and of one that it cuts.
typedef struct {
	int64_t inside_ns, edge_ns;
	double max_rows;
} Coarseness;

// What a rollup does not reach yet comes from the detail.
static double choose_rest(Db *db, const Segment *detail, const Segment *rollup, Span window,
			  GArray *plan)
{
	Span rest = { rollup->window.end_ns, detail->window.end_ns };

	if (detail->resolution_ns || !span_length(rest))
		return 0;
	g_array_append_vals(plan, &(ChosenSegment){ db_ref(db), *detail, false, rest.start_ns }, 1);
	return rows_in(detail, span_clip(window, span_shift(rest, detail->clock_ns)));
}

// The forms of each segment stand together, finest first.
static double choose(Db *db, const GArray *forms, Span window, Coarseness coarseness, GArray *plan)
{
	const Segment *form = (const Segment *)forms->data, *end = form + forms->len;
	double rows = 0;

	while (form < end) {
		const Segment *finest = form, *chosen = form;
		Span whole = span_shift(form->window, form->clock_ns);
		bool is_inside = span_length(span_clip(whole, window)) == span_length(whole);
		for (; form < end && segment_origin(form) == segment_origin(finest); form++)
			if (form->resolution_ns <=
			    (is_inside ? coarseness.inside_ns : coarseness.edge_ns))
				chosen = form;
		g_array_append_vals(plan, &(ChosenSegment){ db_ref(db), *chosen, chosen != finest },
				    1);
		rows += rows_in(chosen, window) + choose_rest(db, finest, chosen, window, plan);
	}
	return rows;
}

// A rollup's contents can reach a little less far than its origin's, or further.
static GArray *find_forms(Db *db, Span window, GError **err)
{
	if (!db)
		return array_new(Segment);
	return segments_find(
		db,
		"iif(resolution_ns, origin, id) IN (SELECT iif(resolution_ns, origin, id)"
		" FROM segments WHERE last_ns > ? - clock_ns AND first_ns < ? - clock_ns)"
		" ORDER BY iif(resolution_ns, origin, id), resolution_ns",
		VALUES(window.start_ns, window.end_ns), err);
}

GArray *plan_window(Store *store, Span window, Detail detail, double *rows, GError **err)
{
	static const Coarseness asked[] = {
		[DETAIL_MINUTE] = { MINUTE, MINUTE }, [DETAIL_HOUR] = { HOUR, HOUR }
	};
	static const Coarseness steps[] = { { 0, 0, MAX_DETAIL_ROWS },
					    { MINUTE, MINUTE, MAX_MINUTE_ROWS },
					    { HOUR, MINUTE } };
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	g_autoptr(GArray) stored = find_forms(store->dbs[FILE_DB], window, err);
	g_autoptr(GArray) memory = stored ? find_forms(store->dbs[MEMORY_DB], window, err) : NULL;
	if (!memory)
		return NULL;

	GArray *plan = array_new(ChosenSegment);
	g_array_set_clear_func(plan, clear_choice);
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
		Coarseness coarseness = detail ? asked[detail] : steps[i];
		g_array_set_size(plan, 0);
		*rows = choose(store->dbs[FILE_DB], stored, window, coarseness, plan);
		*rows += choose(store->dbs[MEMORY_DB], memory, window, coarseness, plan);
		if (detail || *rows <= coarseness.max_rows)
			break;
	}
	return plan;
}
