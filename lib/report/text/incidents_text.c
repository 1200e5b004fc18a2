#include "report/text/printers.h"

#define SHOWN_SERVICES 4
#define SHOWN_PATHS 2

// "nginx, gunicorn from 03:10:05 to 03:10:40", with the day if asked for.
static void append_outline(GString *line, const json_t *incident, const char *format)
{
	const json_t *services = json_object_get(incident, "services");
	const json_t *workloads = json_object_get(incident, "workloads");
	g_autofree char *start = local_time_text(field_text(incident, "start"), format);
	g_autofree char *end = local_time_text(field_text(incident, "end"), "%T");

	for (size_t i = 0; i < MIN(json_array_size(services), SHOWN_SERVICES); i++)
		g_string_append_printf(line, "%s%s", i ? ", " : "",
				       json_string_value(json_array_get(services, i)) ?: "");
	if (json_array_size(services) > SHOWN_SERVICES)
		g_string_append_printf(line, " and %zu more",
				       json_array_size(services) - SHOWN_SERVICES);
	for (size_t i = 0; i < MIN(json_array_size(workloads), SHOWN_SERVICES); i++)
		g_string_append_printf(line, "%s%s", i ? ", " : " of ",
				       json_string_value(json_array_get(workloads, i)) ?: "");
	if (field_is_set(incident, "end"))
		g_string_append_printf(line, ", from %s to %s", start, end);
	else
		g_string_append_printf(line, ", since %s", start);
}

// Not shortened or wrapped, so that it can be pasted.
static void print_way(Page *page, const char *label, const char *text)
{
	finding_print_label(page, label);
	page_text(page, STYLE_DIM, text, 0);
	page_printf(page, STYLE_PLAIN, "\n");
}

static void print_incident(Page *page, const json_t *incident)
{
	g_autoptr(GString) title = g_string_new(field_text(incident, "kind"));
	const json_t *paths = json_object_get(incident, "paths");

	title->str[0] = g_ascii_toupper(title->str[0]);
	append_outline(g_string_append(title, " in "), incident, "%F %T");
	page_wrap(page, STYLE_BOLD, title->str, 2);
	finding_print_label(page, "cost");
	page_printf(page, STYLE_PLAIN, "%s of thread time more than usual, in %s%s\n",
		    text_duration(field_number(incident, "cost_ns")).s,
		    text_duration(field_number(incident, "length_ns")).s,
		    field_is_set(incident, "end") ? "" : " so far");
	print_way(page, "open", field_text(incident, "command"));
	const char *way = field_is_set(incident, "view") ? "view" : "link";
	print_way(page, way, field_text(incident, way));
	page_printf(page, STYLE_PLAIN, "\n");
	json_each(path, paths)
		if (!path_index || (path_index < SHOWN_PATHS &&
				    4 * field_number(path, "cost") >
					    field_number(json_array_get(paths, 0), "cost")))
			finding_print(page, incident, path, "+");
}

void incidents_print(Page *page, const json_t *report)
{
	json_each(incident, json_object_get(report, "incidents"))
		print_incident(page, incident);
	page_omitted(page, report, "incidents");
}

void incidents_print_mention(Page *page, const json_t *rank)
{
	const json_t *incidents = json_object_get(rank, "incidents");
	g_autoptr(GString) line = g_string_new("This window holds ");

	if (!json_array_size(incidents))
		return;
	if (json_array_size(incidents) > 1)
		g_string_append_printf(line, "%zu incidents, the latest in ",
				       json_array_size(incidents));
	else
		g_string_append(line, "an incident in ");
	append_outline(line, json_array_get(incidents, 0), "%T");
	page_wrap(page, STYLE_WARNING, g_string_append(line, ". `dwell incidents` says why.")->str,
		  2);
	page_printf(page, STYLE_PLAIN, "\n");
}
