// Lenses on functions, hints on lines, and hovers on both. All of it is plain text.
#include "lsp/features.h"

#include <string.h>

#define HOT_SHARE 0.01
#define SHOWN_NEIGHBOURS 5
#define MAX_NAME_WIDTH 80

Document *asked_document(Workspace *workspace, const json_t *parameters)
{
	const char *uri = field_text(json_object_get(parameters, "textDocument"), "uri");
	Document *document = document_named(workspace, uri);

	return document && listing_fits(document_listing(workspace, document)) ? document : NULL;
}

int64_t asked_line(Document *document, const json_t *parameters)
{
	return document_line(document,
			     field_number(json_object_get(parameters, "position"), "line"));
}

int64_t function_line(const json_t *function)
{
	return field_number(json_object_get(function, "definition"), "line") ?:
		       field_number(function, "line");
}

const json_t *function_at(const json_t *listing, int64_t line)
{
	const char *name = field_text(listing_line(listing, line), "function");
	const json_t *around = NULL;

	json_each(function, json_object_get(listing, "functions")) {
		const json_t *definition = json_object_get(function, "definition");
		if (!strcmp(field_text(function, "function"), name))
			return function;
		if (line && line >= field_number(definition, "first") &&
		    line <= field_number(definition, "last") &&
		    function_line(function) > function_line(around))
			around = function;
	}
	return around;
}

// "41.2% (1.20 s)"
static void append_cost(GString *text, const json_t *report, int64_t cost)
{
	g_string_append_printf(text, "%s (%s)", share_text(report, cost).s,
			       cost_text(report, cost).s);
}

// A function that was only ever caught in single samples has no latency to speak of.
static void append_runs(GString *text, const char *lead, const json_t *function)
{
	int64_t runs = field_number(function, "runs");

	if (!field_number(json_object_get(function, "total_ns"), "conservative"))
		return;
	g_string_append_printf(text, "%s%s run%s of %s%s", lead, text_count(runs).s,
			       runs == 1 ? "" : "s",
			       runs == 1 && field_number(function, "cut_runs") ? "at least " : "",
			       latency_text(function, "total_ns", runs).s);
	if (runs > 1)
		g_string_append_printf(text, ", the longest %s",
				       latency_text(function, "longest_ns", 1).s);
}

// Templates and copies of one function share a line, and then each lens says whose it is.
static bool shares_line(const json_t *functions, const json_t *function)
{
	json_each(other, functions)
		if (other != function && function_line(other) == function_line(function))
			return true;
	return false;
}

json_t *lsp_lenses(Workspace *workspace, const json_t *parameters)
{
	Document *document = asked_document(workspace, parameters);
	const json_t *functions = document ? json_object_get(document->listing, "functions") : NULL;
	json_t *lenses = json_array();

	json_each(function, functions) {
		json_t *range = document_range(document, function_line(function));
		g_autofree char *name = text_safe(field_text(function, "function"), MAX_NAME_WIDTH);
		g_autoptr(GString) title = g_string_new(NULL);
		if (!range)
			continue;
		if (shares_line(functions, function))
			g_string_printf(title, "%s: ", name);
		append_cost(title, workspace->ranking, field_number(function, "total"));
		g_string_append_printf(
			title, ", %s own",
			share_text(workspace->ranking, field_number(function, "own")).s);
		append_runs(title, "; ", function);
		json_array_append_new(lenses, json_pack("{so s{ss ss}}", "range", range, "command",
							"title", title->str, "command", ""));
	}
	return lenses;
}

static json_t *hint_label(const json_t *report, const json_t *line)
{
	const json_t *states = json_object_get(line, "total_states");
	int64_t total = field_number(line, "total"), own = field_number(line, "own");
	g_autoptr(GString) label = g_string_new(NULL);

	append_cost(label, report, total);
	if (2 * field_number(states, "blocked_ns") > total)
		g_string_append(label, " blocked");
	else if (2 * field_number(states, "runnable_ns") > total)
		g_string_append(label, " waiting for a CPU");
	else if (2 * own < total)
		g_string_append(label, " in calls");
	return json_string(label->str);
}

json_t *lsp_hints(Workspace *workspace, const json_t *parameters)
{
	Document *document = asked_document(workspace, parameters);
	const json_t *wanted = json_object_get(parameters, "range");
	double least = HOT_SHARE * (double)field_number(workspace->ranking, "total");
	json_t *hints = json_array();

	json_each(line, document ? json_object_get(document->listing, "lines") : NULL) {
		int32_t place = document_place(document, field_number(line, "line"));
		if ((double)field_number(line, "total") < least ||
		    place < field_number(json_object_get(wanted, "start"), "line") ||
		    place > field_number(json_object_get(wanted, "end"), "line"))
			continue;
		g_autoptr(json_t) range = document_range(document, field_number(line, "line"));
		json_array_append_new(hints, json_pack("{sO so sb}", "position",
						       json_object_get(range, "end"), "label",
						       hint_label(workspace->ranking, line),
						       "paddingLeft", true));
	}
	return hints;
}

static void append_breakdown(GString *text, const json_t *report, const json_t *row)
{
	g_autofree char *states = states_text(json_object_get(row, "total_states"));

	append_cost(text, report, field_number(row, "total"));
	g_string_append(text, " in all, ");
	append_cost(text, report, field_number(row, "own"));
	g_string_append_printf(text, " own%s%s\n", *states ? "\n  " : "", states);
}

// Only those on that line, unless it is 0.
static void append_neighbours(GString *text, const json_t *report, const char *lead,
			      const json_t *list, int64_t line)
{
	int shown = 0;

	json_each(other, list) {
		if ((line && field_number(other, "call_line") != line) ||
		    shown++ >= SHOWN_NEIGHBOURS)
			continue;
		g_autofree char *name = text_safe(field_text(other, "function"), MAX_NAME_WIDTH);
		g_string_append_printf(text, "  %s %s: ", lead, name);
		append_cost(text, report, field_number(other, "cost"));
		g_string_append_c(text, '\n');
	}
}

json_t *lsp_hover(Workspace *workspace, const json_t *parameters)
{
	Document *document = asked_document(workspace, parameters);
	int64_t number = document ? asked_line(document, parameters) : 0;
	const json_t *line = number ? listing_line(document->listing, number) : NULL;
	const json_t *function = number ? function_at(document->listing, number) : NULL;
	const json_t *report = workspace->ranking, *callees = json_object_get(function, "callees");

	if (!function || (!line && number != function_line(function)))
		return NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *name = text_safe(field_text(function, "function"), MAX_NAME_WIDTH);
	if (line) {
		append_breakdown(g_string_append(text, "This line: "), report, line);
		append_neighbours(text, report, "calls", callees, number);
		g_string_append_c(text, '\n');
	}
	g_string_append_printf(text, "%s: ", name);
	append_breakdown(text, report, function);
	size_t before = text->len;
	append_runs(text, "  ", function);
	g_string_append(text, text->len > before ? "\n" : "");
	append_neighbours(text, report, "called by", json_object_get(function, "callers"), 0);
	append_neighbours(text, report, "calls", callees, 0);
	g_string_append_printf(text, "\nOf %s (%s). ",
			       cost_text(report, field_number(report, "total")).s,
			       field_text(report, "metric"));
	append_window(text, json_object_get(report, "window"));
	return json_pack("{s{ss ss} so}", "contents", "kind", "plaintext", "value", text->str,
			 "range", document_range(document, number));
}
