#include "report/json/zoom_json.h"

static json_t *calls_json(const TimedCalls *row)
{
	const struct tally *tally = &row->tally;
	bool is_timed = tally->returned && !row->is_tail;
	uint64_t total_ns = MAX(tally->sum_ns, 0);
	json_t *json = json_pack(
		"{ss so so so so so so sb so so so ss ss? so}", "function", row->function, "count",
		json_count(row->count), "observed_ns", json_count((uint64_t)row->observed_ns),
		"mean_ns", json_count_if(is_timed, total_ns / MAX(tally->returned, 1)), "p50_ns",
		json_count_if(is_timed, tally_percentile(tally, 0.5)), "p99_ns",
		json_count_if(is_timed, tally_percentile(tally, 0.99)), "share",
		is_timed ? json_real(row->share) : json_null(), "retired", row->is_retired,
		"max_ns", json_count_if(is_timed, tally->longest_ns), "total_ns",
		json_count_if(is_timed, total_ns), "unreturned",
		json_count(row->count - MIN(tally->returned, row->count)), "module",
		row->place.module, "file", *row->place.file ? row->place.file : NULL, "line",
		json_id(row->place.line));

	if (row->is_tail)
		json_object_set_new(json, "tail_call", json_true());
	if (tally->has_many_targets)
		json_object_set_new(json, "other_targets", json_true());
	return json;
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

static json_t *unfinished_json(const GArray *calls)
{
	json_t *list = json_array();

	array_each(const UnfinishedCall, call, calls)
		json_array_append_new(list, json_pack("{so so ss?}", "tid", json_count(call->tid),
						      "age_ns", json_count(call->age_ns), "callee",
						      call->callee));
	return list;
}

static G_GNUC_PRINTF(2, 3) void add_note(json_t *notes, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_array_append_new(notes, json_vsprintf(format, args));
	va_end(args);
}

static void note_coverage(const Measurement *m, const ZoomResult *result, json_t *notes)
{
	if (result->unusable_sites)
		add_note(
			notes,
			"%u of the call sites could not have probes; their time counts as the function's own.",
			result->unusable_sites);
	if (result->unseen_sites)
		add_note(
			notes,
			"%u of the call sites did not get a turn, as only %zu have probes at once; zoom for longer.",
			result->unseen_sites, m->race->room);
}

static json_t *notes_json(const Measurement *m, const ZoomResult *result)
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
	note_coverage(m, result, notes);
	return notes;
}

json_t *zoom_build(const Measurement *m)
{
	static const char *const endings[] = { "deadline", "exit", "budget", "interrupt" };
	g_autoptr(ZoomResult) result = zoom_result_new(m);
	json_t *window = json_span(m->window), *calls = json_array();

	for (guint i = 0; i < result->calls->len; i++)
		json_array_append_new(calls, calls_json(result->calls->pdata[i]));
	json_object_update_new(window, json_pack("{s[] sn}", "gaps", "resolution"));
	json_t *quality = json_pack("{so s{so} sn sn sn so}", "samples", json_count(m->state->hits),
				    "lost", "open_calls", json_count(m->state->lost),
				    "complete_stacks", "named_frames", "idle_hidden_ns", "notes",
				    notes_json(m, result));
	return json_pack("{so ss ss ss so ss ss so so so so so}", "window", window, "scope", "all",
			 "metric", "wall", "unit", metric_unit(METRIC_WALL), "pid",
			 json_count(m->state->pid), "method", method_names[m->race->method],
			 "ended", endings[m->ending], "probe_cost_ns",
			 json_count(m->state->cost_ns), "calls", calls, "histogram",
			 histogram_json(&m->tallies[TALLY_FUNCTION]), "unfinished",
			 unfinished_json(result->unfinished), "quality", quality);
}
