// A selection as a file for another tool, or for another person.
#include "report/report.h"

#include "formats/export.h"
#include "formats/viewers.h"
#include "report/json/import_gaps.h"
#include "report/quality.h"
#include "report/web/html.h"
#include "store/excerpt.h"

// These two keep all samples, and whoever opens them chooses the metric and what to hide.
static GBytes *write_whole(Profile *profile, const Query *query)
{
	return query->format == FORMAT_DWELL ? excerpt_write(profile) :
	       query->format == FORMAT_HTML  ? html_write(profile, query) :
					       NULL;
}

static void drop_idle_waits(Profile *profile)
{
	guint kept = 0;

	array_each(const Sample, sample, profile->samples)
		if (!(sample->flags & SAMPLE_IDLE))
			g_array_index(profile->samples, Sample, kept++) = *sample;
	g_array_set_size(profile->samples, kept);
}

static GBytes *write_metric(Profile *profile, const Query *query)
{
	// A trace needs the waits that it leaves out, or it would draw them as running.
	if (query->format == FORMAT_TRACE)
		return trace_write(profile, query->metric, !query->no_idle);
	if (query->format == FORMAT_DOT)
		return dot_write(profile, query->metric, query->idle);
	if (query->no_idle)
		drop_idle_waits(profile);
	return query->format == FORMAT_FOLDED ? folded_write(profile, query->metric) :
	       query->format == FORMAT_SPEEDSCOPE ?
						speedscope_write(profile, query->metric) :
						pprof_write(profile, query->metric, profile->notes);
}

GBytes *report_export(Profile *profile, const Query *query, GPtrArray **notes)
{
	if (!query->keep_argv)
		dict_forget_argv(profile->dict);
	// Before the notes on this query, which would not fit the next.
	GBytes *whole = write_whole(profile, query);

	Quality quality = quality_assess(profile, query, !query->no_idle);
	if (spans_length(profile->gaps) &&
	    spans_length(profile->gaps) < span_length(profile->window))
		profile_note(profile, "Nothing was captured for %s of this window.",
			     text_duration(spans_length(profile->gaps)).s);
	if (quality.idle_hidden_ns)
		profile_note(profile, "Another %s of waiting for work is %s.",
			     text_duration((int64_t)quality.idle_hidden_ns).s,
			     whole ? "in the file, and hidden when it is opened" : "left out");
	if (!whole)
		import_gaps_note_metrics(profile, query);
	*notes = g_ptr_array_ref(profile->notes);
	return whole ?: write_metric(profile, query);
}
