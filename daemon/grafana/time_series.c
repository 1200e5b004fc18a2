// SelectSeries: sums over equal steps of time, for each combination of the labels to group by.
#include "grafana/label_sets.h"

#include <math.h>

#define MAX_STEPS 11000
#define MAX_POINTS 500000
// Before limit picks among the timelines. About 60 MB.
#define MAX_SUMS 2000000
#define MIN_STEP_SECONDS 0.001
#define MAX_STEP_SECONDS (366 * 86400)

typedef struct {
	Span window;
	int64_t step_ns;
	size_t step_count;
	LabelSets *sets;
	GHashTable *sums; // ID(set << 32 | step) to ID(weight)
	GArray *totals;	  // uint64_t, for each set
	GArray *covered;  // Span: when capture ran
	bool *captured;	  // for each step
} Timelines;

static void timelines_clear(Timelines *lines)
{
	label_sets_free(lines->sets);
	g_hash_table_unref(lines->sums);
	g_array_unref(lines->totals);
	g_array_unref(lines->covered);
	g_free(lines->captured);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Timelines, timelines_clear)

// Grafana divides a point by the step, so a part of one would be drawn as a drop in load. A window
// that holds no whole step gets the one that ends with it.
static Span whole_steps(Span window, int64_t step_ns)
{
	int64_t length_ns = span_length(window);

	if (length_ns && length_ns < step_ns)
		return (Span){ window.end_ns - step_ns, window.end_ns };
	return (Span){ window.start_ns, window.start_ns + length_ns - length_ns % step_ns };
}

static bool plan_steps(const GrafanaCall *call, Timelines *lines, double seconds, GError **err)
{
	if (!(seconds >= MIN_STEP_SECONDS && seconds <= MAX_STEP_SECONDS))
		return fail(err, ERROR_USAGE, "step must be a number of seconds from %g to %d",
			    MIN_STEP_SECONDS, MAX_STEP_SECONDS);
	lines->step_ns = llround(seconds * 1000) * MILLISECOND;
	// The step that is under way is not whole either.
	if (!call->asked->served->files)
		lines->window.end_ns = MIN(lines->window.end_ns,
					   clock_ns(CLOCK_REALTIME) / MILLISECOND * MILLISECOND);
	lines->window = whole_steps(lines->window, lines->step_ns);
	lines->step_count = span_length(lines->window) / lines->step_ns;
	if (lines->step_count > MAX_STEPS)
		return fail(
			err, ERROR_USAGE,
			"a step of %s gives %s points, and the limit is %s; raise the step or shorten the time range",
			text_duration(lines->step_ns).s, text_count(lines->step_count).s,
			text_count(MAX_STEPS).s);
	lines->captured = g_new0(bool, lines->step_count);
	return true;
}

static size_t step_at(const Timelines *lines, int64_t time_ns)
{
	return (time_ns - lines->window.start_ns) / lines->step_ns;
}

static Span step_span(const Timelines *lines, size_t step)
{
	int64_t start_ns = lines->window.start_ns + (int64_t)step * lines->step_ns;
	return (Span){ start_ns, start_ns + lines->step_ns };
}

// A long wait, or a rollup's sum, is shared among the steps that it lasted through.
static void add_sample(Timelines *lines, uint64_t set, const Sample *sample)
{
	size_t last = step_at(lines, MAX(sample_end(sample) - 1, sample->time_ns));

	for (size_t step = step_at(lines, sample->time_ns);
	     step <= last && step < lines->step_count; step++) {
		Sample part = *sample;
		if (!sample_clip(&part, step_span(lines, step)))
			continue;
		idmap_add(lines->sums, set << 32 | step, part.weight);
		*array_slot(lines->totals, uint64_t, set) += part.weight;
		lines->captured[step] = true;
	}
}

// Only the last piece has the gaps, so each replaces what the one before it said.
static void note_coverage(Timelines *lines, const Profile *profile)
{
	int64_t from_ns = profile->window.start_ns;

	g_array_set_size(lines->covered, 0);
	array_each(const Span, gap, profile->gaps) {
		spans_add(lines->covered, (Span){ from_ns, gap->start_ns });
		from_ns = gap->end_ns;
	}
	spans_add(lines->covered, (Span){ from_ns, profile->window.end_ns });
}

// Returns how many steps have a point.
static size_t mark_captured(const Timelines *lines)
{
	size_t count = 0;

	array_each(const Span, span, lines->covered)
		for (size_t step = step_at(lines, span->start_ns);
		     step <= step_at(lines, span->end_ns - 1) && step < lines->step_count; step++)
			lines->captured[step] = true;
	for (size_t step = 0; step < lines->step_count; step++)
		count += lines->captured[step];
	return count;
}

static bool add_piece(void *context, const SelectedPart *piece, GError **err)
{
	Timelines *lines = context;
	g_autoptr(GArray) sets = label_sets_add(lines->sets, piece, err);

	if (!sets)
		return false;
	array_each(const SelectedSample, match, piece->matches) {
		add_sample(lines, g_array_index(sets, uint32_t, match->labeling), match->sample);
		if (g_hash_table_size(lines->sums) > MAX_SUMS)
			return fail(
				err, ERROR_TOO_LARGE,
				"the groups have more than %s points between them; group by fewer labels, narrow the selector or raise the step",
				text_count(MAX_SUMS).s);
	}
	note_coverage(lines, piece->profile);
	return true;
}

static int largest_first(const void *a, const void *b, void *totals)
{
	return COMPARE(((const uint64_t *)totals)[*(const uint32_t *)b],
		       ((const uint64_t *)totals)[*(const uint32_t *)a]);
}

// A quiet step has a point of 0, and one when nothing was captured has none.
static void write_points(GrafanaCall *call, const Timelines *lines, uint64_t set, size_t count,
			 Querier__V1__Timeline *line)
{
	line->points = call_messages(call, &querier__v1__point__descriptor, count);
	for (size_t step = 0; step < lines->step_count; step++) {
		if (!lines->captured[step])
			continue;
		Querier__V1__Point *point = line->points[line->n_points++];
		point->timestamp = step_span(lines, step).end_ns / MILLISECOND;
		point->value = (double)idmap_get(lines->sums, set << 32 | step);
	}
}

static bool write_timelines(GrafanaCall *call, const Timelines *lines, int64_t limit,
			    Querier__V1__TimelinesResponse *reply, GError **err)
{
	g_autoptr(GArray) order = label_sets_sorted(lines->sets);
	size_t count = limit > 0 ? MIN(order->len, (uint64_t)limit) : order->len;
	size_t points = mark_captured(lines);

	if (count * points > MAX_POINTS)
		return fail(
			err, ERROR_TOO_LARGE,
			"%s series of %s points are more than %s in all; set a limit, group by fewer labels or raise the step",
			text_count(count).s, text_count(points).s, text_count(MAX_POINTS).s);
	g_array_sort_with_data(order, largest_first, array_grow_to(lines->totals, order->len));

	reply->n_series = count;
	reply->series = call_messages(call, &querier__v1__timeline__descriptor, count);
	for (size_t i = 0; i < count; i++) {
		Querier__V1__Timeline *line = reply->series[i];
		uint32_t set = g_array_index(order, uint32_t, i);
		line->labels = label_sets_pairs(lines->sets, set, call, &line->n_labels);
		write_points(call, lines, set, points, line);
	}
	return true;
}

bool answer_timelines(GrafanaCall *call, const void *in, void *out, GError **err)
{
	const Querier__V1__TimelinesRequest *request = in;
	LabelMask groups = label_mask(request->group_by, request->n_group_by);
	g_auto(Timelines) lines = { .sets = label_sets_new(groups),
				    .sums = idmap_new(NULL),
				    .totals = array_new(uint64_t),
				    .covered = array_new(Span) };
	Selection selection = SELECTION_OF(request);

	if (request->aggregation != QUERIER__V1__AGGREGATION__TIME_SERIES_AGGREGATION_TYPE_SUM)
		return fail(
			err, ERROR_UNIMPLEMENTED,
			"dwell keeps samples rather than whole profiles, so there are none to average; ask for sums");
	selection.with_idle = groups & 1U << LABEL_IDLE;
	if (request->exemplar_type > QUERIER__V1__EXEMPLAR_TYPE__EXEMPLAR_TYPE_NONE)
		profile_note(call->summary,
			     "There are no exemplars, as dwell has no ids of profiles or spans.");
	if (!selection_settle(call, &selection, &lines.window, err) ||
	    !plan_steps(call, &lines, request->step, err))
		return false;
	selection.start_ms = MAX(lines.window.start_ns / MILLISECOND, 0);
	selection.end_ms = lines.window.end_ns / MILLISECOND;
	return selection_each(call, &selection, add_piece, &lines, err) &&
	       write_timelines(call, &lines, request->limit, out, err);
}
