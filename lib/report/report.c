// What every report begins and ends with.
#include "report/parts.h"

#include "model/origin.h"
#include "model/scale.h"
#include "report/import_gaps.h"
#include "report/quality.h"

#include <string.h>

const Report *const reports[] = { &report_rank,	   &report_explain,  &report_tree,  &report_top,
				  &report_threads, &report_syscalls, &report_stuck, &report_diff,
				  &report_labels,  &report_cpus,     NULL };

const Report *report_find(const char *name)
{
	for (const Report *const *report = reports; *report; report++)
		if (!strcmp((*report)->name, name))
			return *report;
	return NULL;
}

json_t *window_json(const Profile *profile)
{
	json_t *window = json_span(profile->window), *gaps = json_array();
	uint64_t resolution_ns = MAX((uint64_t)profile->resolution_ns, profile->period_ns);

	array_each(const Span, gap, profile->gaps)
		json_array_append_new(gaps, json_span(*gap));
	json_object_set_new(window, "gaps", gaps);
	json_object_set_new(window, "resolution",
			    resolution_ns ? json_count(resolution_ns) : json_null());
	json_object_set_new(window, "captured_ns",
			    json_count(span_length(profile->window) - spans_length(profile->gaps)));
	import_gaps_mark_window(window, profile);
	return window;
}

json_t *metrics_json(const Profile *profile)
{
	g_autoptr(GArray) offered = profile_metrics(profile);
	json_t *json = json_array();

	array_each(const MetricInfo, info, offered)
		json_array_append_new(
			json, json_pack("{ss ss ss? so sb}", "name", info->name, "unit", info->unit,
					"event", *info->event ? info->event : NULL, "period",
					json_id(info->period), "default", info->is_default));
	return json;
}

static json_t *quality_json(const Profile *profile, const Quality *quality)
{
	json_t *lost = json_losses(profile->lost), *notes = json_array();

	for (guint i = 0; i < profile->notes->len; i++)
		json_array_append_new(notes, json_string(profile->notes->pdata[i]));
	return json_pack("{so so so so so so so}", "samples", json_count(quality->samples), "lost",
			 lost, "complete_stacks",
			 quality->total ? json_real(quality->complete_stacks) : json_null(),
			 "named_frames",
			 quality->total ? json_real(quality->named_frames) : json_null(),
			 "idle_hidden_ns", json_count(quality->idle_hidden_ns), "wait_threshold_ns",
			 quality->threshold_ns ? json_count(quality->threshold_ns) : json_null(),
			 "notes", notes);
}

json_t *report_build(const Report *report, Profile *profile, const Query *query)
{
	g_autofree char *selection = query_selection(query);
	MetricInfo metric = profile_metric(profile, query->metric);

	Quality quality = quality_assess(profile, query, query->idle || report->is_instant);
	json_t *states = json_object();
	json_set_states(states, quality.by_state);
	json_t *json = json_pack("{so ss ss ss ss? so so so}", "window", window_json(profile),
				 "scope", profile->own_only ? "own" : "all", "metric", metric.name,
				 "unit", metric.unit, "selection", selection, "total",
				 json_count(quality.total), "states", states, "thread_count",
				 json_count(quality.threads));

	json_object_set_new(json, "metrics", metrics_json(profile));
	if (!report->is_instant && report->metric == METRIC_WALL)
		import_gaps_note_metrics(profile, query);
	report->build(json, profile, query, query->limit ?: report->rows);
	json_object_set_new(json, "quality", quality_json(profile, &quality));
	import_gaps_mark(json, profile);
	return json;
}

static GDateTime *local_time(const json_t *window, const char *key)
{
	int64_t ns = 0;

	text_parse_instant(field_text(window, key), 0, &ns, NULL);
	g_autoptr(GDateTime) whole = g_date_time_new_from_unix_local(ns / SECOND);
	return g_date_time_add(whole, ns % SECOND / MICROSECOND);
}

void append_window(GString *line, const json_t *window)
{
	g_autoptr(GDateTime) start = local_time(window, "start");
	g_autoptr(GDateTime) end = local_time(window, "end");
	int64_t length = g_date_time_difference(end, start) * MICROSECOND;
	bool same_day = length < 24 * HOUR &&
			g_date_time_get_day_of_year(start) == g_date_time_get_day_of_year(end);
	g_autofree char *from = g_date_time_format(start, "%F %T");
	g_autofree char *to = g_date_time_format(end, same_day ? "%T %Z" : "%F %T %Z");

	if (!field_is_set(window, "start"))
		g_string_append(line, "A profile without a date");
	else if (!field_is_set(window, "captured_ns"))
		g_string_append(line, from);
	else if (window_has_date((Span){ 0, g_date_time_to_unix(end) * SECOND }))
		g_string_append_printf(line, "%s to %s", from, to);
	else
		g_string_append_printf(line, "From %" G_GINT64_FORMAT ".%03d s after boot",
				       g_date_time_to_unix(start),
				       g_date_time_get_microsecond(start) / 1000);
	if (!field_is_set(window, "captured_ns"))
		return;
	g_string_append_printf(line, " (%s",
			       text_duration(field_is_set(window, "start") ?
						     length :
						     field_number(window, "captured_ns"))
				       .s);
	if (json_array_size(json_object_get(window, "gaps")))
		g_string_append_printf(line, ", of which %s was captured",
				       text_duration(field_number(window, "captured_ns")).s);
	g_string_append_c(line, ')');
}

static const char *metric_words(const char *metric)
{
	static const char *const words[METRIC_COUNT] = {
		"of thread time", "on a CPU", "waiting for a CPU", "blocked", "off the CPU",
		"in syscalls",	  "spawns",
	};
	int index = text_parse_choice(metric, metric_names, NULL);
	return index < 0 ? metric : words[index];
}

// "12 faults", but "4.10 kB of heap".
static bool is_extra_amount(const json_t *json)
{
	return metric_id(field_text(json, "metric")) >= METRIC_COUNT &&
	       strcmp(field_text(json, "unit"), UNIT_COUNT) != 0 &&
	       !scale_exponent(field_text(json, "unit"));
}

static void print_summary(Page *page, const json_t *json)
{
	g_autoptr(GString) line = g_string_new(NULL);
	g_autofree char *states = states_text(json_object_get(json, "states"));
	int64_t threads = field_number(json, "thread_count");
	int64_t idle = field_number(json_object_get(json, "quality"), "idle_hidden_ns");

	g_string_printf(line, "%s %s%s", cost_text(json, field_number(json, "total")).s,
			is_extra_amount(json) ? "of " : "",
			metric_words(field_text(json, "metric")));
	if (field_is_set(json, "thread_count"))
		g_string_append_printf(line, " in %s thread%s", text_count(threads).s,
				       threads == 1 ? "" : "s");
	if (strchr(states, ',') || (*states && !strcmp(field_text(json, "metric"), "wall")))
		g_string_append_printf(line, ": %s", states);
	g_string_append_c(line, '.');
	page_wrap(page, INK_PLAIN, line->str, 0);
	if (idle)
		page_printf(page, INK_DIM,
			    "Another %s of waiting for work is hidden; --idle shows it.\n",
			    text_duration(idle).s);
}

static void print_quality(Page *page, const json_t *quality)
{
	const char *cause;
	json_t *count;
	bool any_lost = false;

	json_object_foreach(json_object_get(quality, "lost"), cause, count)
		any_lost |= json_integer_value(count) > 0;
	if (field_number(quality, "samples")) {
		page_printf(page, INK_DIM, "%s sample%s; ",
			    text_count(field_number(quality, "samples")).s,
			    field_number(quality, "samples") == 1 ? "" : "s");
		if (field_is_set(quality, "complete_stacks"))
			page_printf(page, INK_DIM, "%s of stacks complete, ",
				    text_percent(field_real(quality, "complete_stacks")).s);
		page_printf(page, INK_DIM, "%s of frames named%s.\n",
			    text_percent(field_real(quality, "named_frames")).s,
			    any_lost || !field_is_set(quality, "lost") ? "" : ", nothing lost");
	}
	json_each(note, json_object_get(quality, "notes")) {
		page_printf(page, INK_WARNING, "Note: ");
		page_wrap(page, INK_PLAIN, json_string_value(note) ?: "", 6);
	}
}

void report_print(const Report *report, const json_t *json, Page *page)
{
	g_autoptr(GString) title = g_string_new(NULL);
	g_autoptr(ShortNames) names = short_names_new();

	page->names = names;
	if (field_is_set(json, "selection"))
		g_string_printf(title, "%s, ", field_text(json, "selection"));
	append_window(title, json_object_get(json, "window"));
	page_wrap(page, INK_BOLD, title->str, 2);
	if (!report->is_instant &&
	    (field_number(json, "thread_count") || field_number(json, "total")))
		print_summary(page, json);
	g_string_append_c(page->text, '\n');

	size_t before = page->text->len;
	report->print(page, json);
	if (page->text->len > before && !g_str_has_suffix(page->text->str, "\n\n"))
		g_string_append_c(page->text, '\n');
	print_quality(page, json_object_get(json, "quality"));
	page->names = NULL;
}
