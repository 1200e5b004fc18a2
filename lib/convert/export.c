#include "convert/export.h"

#include "base/text.h"
#include "model/origin.h"
#include "report/json/import_gaps.h"
#include "report/quality.h"

static void drop_idle_waits(Profile *profile)
{
	guint kept = 0;

	array_each(const Sample, sample, profile->samples)
		if (!(sample->flags & SAMPLE_IDLE))
			g_array_index(profile->samples, Sample, kept++) = *sample;
	g_array_set_size(profile->samples, kept);
}

static bool check(const Format *format, Profile *profile, Query *query, GError **err)
{
	g_autofree char *what = g_strconcat("format ", format->name, NULL);

	return (!format->needs_runs || origin_needs_runs(profile, what, err)) &&
	       query_choose_metric(query, profile, err);
}

GBytes *export_write(Profile *profile, Query *query, GPtrArray **notes, GError **err)
{
	const Format *format = format_of(query);

	if (!check(format, profile, query, err))
		return NULL;
	if (!query->keep_argv)
		dict_forget_argv(profile->dict);
	// Before the notes on this query, which would not fit the next.
	GBytes *whole = format->is_whole ? format->write(profile, query) : NULL;

	Quality quality = quality_assess(profile, query, !query->no_idle);
	if (spans_length(profile->gaps) &&
	    spans_length(profile->gaps) < span_length(profile->window))
		profile_note(profile, "Nothing was captured for %s of this window.",
			     text_duration(spans_length(profile->gaps)).s);
	if (quality.idle_hidden_ns)
		profile_note(profile, "Another %s of waiting for work is %s.",
			     text_duration((int64_t)quality.idle_hidden_ns).s,
			     whole ? "in the file, and hidden when it is opened" : "left out");
	*notes = g_ptr_array_ref(profile->notes);
	if (whole)
		return whole;
	import_gaps_note_metrics(profile, query);
	if (query->no_idle && !format->handles_idle)
		drop_idle_waits(profile);
	return format->write(profile, query);
}
