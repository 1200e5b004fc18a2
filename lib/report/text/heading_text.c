// What every report's text begins and ends with.
#include "report/text/printers.h"

#include "model/origin.h"
#include "model/scale.h"

#include <string.h>

static GDateTime *local_time(const char *instant)
{
	int64_t ns = 0;

	text_parse_instant(instant, 0, &ns, NULL);
	g_autoptr(GDateTime) whole = g_date_time_new_from_unix_local(ns / SECOND);
	return g_date_time_add(whole, ns % SECOND / MICROSECOND);
}

char *local_time_text(const char *instant, const char *format)
{
	g_autoptr(GDateTime) time = local_time(instant);
	return g_date_time_format(time, format);
}

void append_window(GString *line, const json_t *window)
{
	g_autoptr(GDateTime) start = local_time(field_text(window, "start"));
	g_autoptr(GDateTime) end = local_time(field_text(window, "end"));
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
		"in syscalls",	  "spawns",   "of tasks' waiting",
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
	if (field_is_set(json, "thread_count") &&
	    metric_id(field_text(json, "metric")) != METRIC_TASK)
		g_string_append_printf(line, " in %s thread%s", text_count(threads).s,
				       threads == 1 ? "" : "s");
	if (strchr(states, ',') || (*states && !strcmp(field_text(json, "metric"), "wall")))
		g_string_append_printf(line, ": %s", states);
	g_string_append_c(line, '.');
	page_wrap(page, STYLE_PLAIN, line->str, 0);
	if (field_number(json, "task_total"))
		page_printf(page, STYLE_PLAIN, "Parked tasks were held up for %s more.\n",
			    text_duration(field_number(json, "task_total")).s);
	if (idle)
		page_printf(page, STYLE_DIM,
			    "Another %s of waiting for work is hidden; --idle shows it.\n",
			    text_duration(idle).s);
}

void heading_print(Page *page, const json_t *report, bool with_total)
{
	g_autoptr(GString) title = g_string_new(NULL);

	if (json_object_get(report, "all_clear")) {
		page_wrap(page, STYLE_BOLD, field_text(report, "verdict"), 2);
		g_string_append_c(page->text, '\n');
	}
	if (field_is_set(report, "selection"))
		g_string_printf(title, "%s, ", field_text(report, "selection"));
	append_window(title, json_object_get(report, "window"));
	page_wrap(page, STYLE_BOLD, title->str, 2);
	if (with_total && (field_number(report, "thread_count") || field_number(report, "total")))
		print_summary(page, report);
	g_string_append_c(page->text, '\n');
}

void quality_print(Page *page, const json_t *quality)
{
	const char *cause;
	json_t *count;
	bool any_lost = false;

	json_object_foreach(json_object_get(quality, "lost"), cause, count)
		any_lost |= json_integer_value(count) > 0;
	if (field_number(quality, "samples")) {
		page_printf(page, STYLE_DIM, "%s sample%s; ",
			    text_count(field_number(quality, "samples")).s,
			    field_number(quality, "samples") == 1 ? "" : "s");
		if (field_is_set(quality, "complete_stacks"))
			page_printf(page, STYLE_DIM, "%s of stacks complete, ",
				    text_percent(field_real(quality, "complete_stacks")).s);
		page_printf(page, STYLE_DIM, "%s of frames named%s.\n",
			    text_percent(field_real(quality, "named_frames")).s,
			    any_lost || !field_is_set(quality, "lost") ? "" : ", nothing lost");
	}
	notes_print(page, quality);
}

void notes_print(Page *page, const json_t *quality)
{
	json_each(note, json_object_get(quality, "notes")) {
		page_printf(page, STYLE_WARNING, "Note: ");
		page_wrap(page, STYLE_PLAIN, json_string_value(note) ?: "", 6);
	}
}
