// Lenses on functions, hints on lines, and hovers on both. All of it is plain text.
#include "lsp/features.h"

#include "classify/namesakes.h"

#define HOT_SHARE 0.01
#define SHOWN_CALLS 5
#define MAX_NAME_WIDTH 80

Document *asked_document(Workspace *workspace, const json_t *parameters)
{
	const char *uri = field_text(json_object_get(parameters, "textDocument"), "uri");
	return document_if_fits(workspace, document_named(workspace, uri));
}

int64_t asked_line(Document *document, const json_t *parameters)
{
	return document_line(document,
			     field_number(json_object_get(parameters, "position"), "line"));
}

int64_t place_line(const Workspace *workspace, const FrameSource *place)
{
	return place->definition.line ?: workspace_frame(workspace, place->frame)->line;
}

static const CodeCost *cost_at(const Workspace *workspace, const Listing *listing, int64_t line)
{
	array_each(const CodeCost, row, listing->lines)
		if (workspace_frame(workspace, row->frame)->line == line)
			return row;
	return NULL;
}

const ListedFunction *function_at(const Workspace *workspace, const Listing *listing, int64_t line)
{
	const Dict *dict = workspace->profile->dict;
	const CodeCost *row = cost_at(workspace, listing, line);
	const ListedFunction *around = NULL;

	array_each(const ListedFunction, function, listing->functions) {
		const Definition *at = &function->place.definition;
		if (row && function_number(dict, function->place.frame) ==
				   function_number(dict, row->frame))
			return function;
		if (line && line >= at->first && line <= at->last &&
		    (!around || at->line > around->place.definition.line))
			around = function;
	}
	return around;
}

// "41.2% (1.20 s)"
static void append_cost(GString *text, const Workspace *workspace, uint64_t cost)
{
	g_string_append_printf(text, "%s (%s)", share_text(workspace->report, (int64_t)cost).s,
			       cost_text(workspace->report, (int64_t)cost).s);
}

// A function that was only ever caught in single samples has no latency to speak of.
static void append_runs(GString *text, const char *lead, const CodeCost *cost)
{
	if (!cost->latency_ns[CONSERVATIVE])
		return;
	g_string_append_printf(text, "%s%s run%s of %s%s", lead, text_count(cost->runs).s,
			       cost->runs == 1 ? "" : "s",
			       cost->runs == 1 && cost->cut_runs ? "at least " : "",
			       estimates_text(cost->latency_ns, cost->runs).s);
	if (cost->runs > 1)
		g_string_append_printf(text, ", the longest %s",
				       estimates_text(cost->longest_ns, 1).s);
}

// Templates and copies of one function share a line, and then each lens says whose it is.
static bool shares_line(const Workspace *workspace, const Listing *listing,
			const ListedFunction *function)
{
	array_each(const ListedFunction, other, listing->functions)
		if (other != function &&
		    place_line(workspace, &other->place) == place_line(workspace, &function->place))
			return true;
	return false;
}

json_t *lsp_lenses(Workspace *workspace, const json_t *parameters)
{
	Document *document = asked_document(workspace, parameters);
	json_t *lenses = json_array();

	if (!document)
		return lenses;
	array_each(const ListedFunction, function, document->listing->functions) {
		json_t *range = document_range(document, place_line(workspace, &function->place));
		if (!range)
			continue;
		g_autofree char *name = workspace_name(workspace, function->place.frame,
						       MAX_NAME_WIDTH);
		g_autoptr(GString) title = g_string_new(NULL);
		if (shares_line(workspace, document->listing, function))
			g_string_printf(title, "%s: ", name);
		append_cost(title, workspace, function->cost.total.all);
		g_string_append_printf(
			title, ", %s own",
			share_text(workspace->report, (int64_t)function->cost.own.all).s);
		append_runs(title, "; ", &function->cost);
		json_array_append_new(lenses, json_pack("{so s{ss ss}}", "range", range, "command",
							"title", title->str, "command", ""));
	}
	return lenses;
}

static json_t *hint_label(const Workspace *workspace, const CodeCost *line)
{
	uint64_t total = line->total.all;
	g_autoptr(GString) label = g_string_new(NULL);

	append_cost(label, workspace, total);
	if (line->total.by_state[STATE_BLOCKED] > total / 2)
		g_string_append(label, " blocked");
	else if (line->total.by_state[STATE_RUNNABLE] > total / 2)
		g_string_append(label, " waiting for a CPU");
	else if (line->own.all < total - line->own.all)
		g_string_append(label, " in calls");
	return json_string(label->str);
}

json_t *lsp_hints(Workspace *workspace, const json_t *parameters)
{
	Document *document = asked_document(workspace, parameters);
	const json_t *wanted = json_object_get(parameters, "range");
	json_t *hints = json_array();

	if (!document)
		return hints;
	array_each(const CodeCost, row, document->listing->lines) {
		uint32_t line = workspace_frame(workspace, row->frame)->line;
		int32_t place = document_place(document, line);
		if (workspace_share(workspace, row->total.all) < HOT_SHARE ||
		    place < field_number(json_object_get(wanted, "start"), "line") ||
		    place > field_number(json_object_get(wanted, "end"), "line"))
			continue;
		g_autoptr(json_t) range = document_range(document, line);
		json_array_append_new(
			hints, json_pack("{sO so sb}", "position", json_object_get(range, "end"),
					 "label", hint_label(workspace, row), "paddingLeft", true));
	}
	return hints;
}

static void append_breakdown(GString *text, const Workspace *workspace, const CodeCost *cost)
{
	g_autofree char *states = state_shares_text(cost->total.by_state);

	append_cost(text, workspace, cost->total.all);
	g_string_append(text, " in all, ");
	append_cost(text, workspace, cost->own.all);
	g_string_append_printf(text, " own%s%s\n", *states ? "\n  " : "", states);
}

// Only those on that line, unless it is 0.
static void append_calls(GString *text, const Workspace *workspace, const char *lead,
			 const GArray *calls, int64_t line)
{
	int shown = 0;

	array_each(const ListedCall, call, calls) {
		if ((line && call->call_line != line) || shown++ >= SHOWN_CALLS)
			continue;
		g_autofree char *name = workspace_name(workspace, call->place.frame,
						       MAX_NAME_WIDTH);
		g_string_append_printf(text, "  %s %s: ", lead, name);
		append_cost(text, workspace, call->cost);
		g_string_append_c(text, '\n');
	}
}

json_t *lsp_hover(Workspace *workspace, const json_t *parameters)
{
	Document *document = asked_document(workspace, parameters);
	int64_t number = document ? asked_line(document, parameters) : 0;
	const CodeCost *line = number ? cost_at(workspace, document->listing, number) : NULL;
	const ListedFunction *function = number ?
						 function_at(workspace, document->listing, number) :
						 NULL;
	const json_t *report = workspace->report;

	if (!function || (!line && number != place_line(workspace, &function->place)))
		return NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *name = workspace_name(workspace, function->place.frame, MAX_NAME_WIDTH);
	if (line) {
		append_breakdown(g_string_append(text, "This line: "), workspace, line);
		append_calls(text, workspace, "calls", function->callees, number);
		g_string_append_c(text, '\n');
	}
	g_string_append_printf(text, "%s: ", name);
	append_breakdown(text, workspace, &function->cost);
	size_t before = text->len;
	append_runs(text, "  ", &function->cost);
	g_string_append(text, text->len > before ? "\n" : "");
	append_calls(text, workspace, "called by", function->callers, 0);
	append_calls(text, workspace, "calls", function->callees, 0);
	g_string_append_printf(text, "\nOf %s (%s). ",
			       cost_text(report, field_number(report, "total") +
							 field_number(report, "task_total"))
				       .s,
			       field_text(report, "metric"));
	append_window(text, json_object_get(report, "window"));
	return json_pack("{s{ss ss} so}", "contents", "kind", "plaintext", "value", text->str,
			 "range", document_range(document, number));
}
