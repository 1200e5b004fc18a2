// The top findings that lie in the workspace, and the open files that do not fit the profile.
#include "lsp/features.h"

#include "report/findings.h"

#include <string.h>

#define SHOWN_FINDINGS 5
#define SHOWN_CALLERS 8
#define LEAST_SHARE 0.02
#define WARNING_SHARE 0.2
#define MESSAGE_WIDTH 100

enum { SEVERITY_WARNING = 2, SEVERITY_INFORMATION = 3 };

static void add(json_t *all, const Document *document, json_t *diagnostic)
{
	if (!json_object_get(all, document->uri))
		json_object_set_new(all, document->uri, json_array());
	json_object_set_new(diagnostic, "source", json_string("dwell"));
	json_array_append_new(json_object_get(all, document->uri), diagnostic);
}

// The document of a finding's frame, if its lines fit.
static Document *document_with(Workspace *workspace, const json_t *frame)
{
	const Dict *dict = workspace->profile->dict;

	for (uint32_t i = 1; field_number(frame, "line") && i < dict->frames.count; i++) {
		const Frame *each = dict_frame(dict, i);
		if (each->line != field_number(frame, "line") ||
		    strcmp(dict_string(dict, each->function), field_text(frame, "function")) != 0 ||
		    strcmp(dict_string(dict, each->file), field_text(frame, "file")) != 0)
			continue;
		g_autoptr(json_t) located = located_json(dict, workspace->map, i);
		return document_of(workspace, located);
	}
	return NULL;
}

static json_t *callers_json(Workspace *workspace, const json_t *frames, size_t below)
{
	json_t *callers = json_array();

	for (size_t i = below; i-- > 0 && below - i <= SHOWN_CALLERS;) {
		const json_t *frame = json_array_get(frames, i);
		Document *document = document_with(workspace, frame);
		json_t *range = document ? document_range(document, field_number(frame, "line")) :
					   NULL;
		g_autofree char *name = text_safe(field_text(frame, "function"), MESSAGE_WIDTH);
		if (range)
			json_array_append_new(callers,
					      json_pack("{s{ss so} so}", "location", "uri",
							document->uri, "range", range, "message",
							json_sprintf("called from %s", name)));
	}
	return callers;
}

// At the culprit's line, or else at that of its nearest caller in the workspace.
static bool add_finding(Workspace *workspace, json_t *all, const json_t *path, double share)
{
	const json_t *frames = json_object_get(path, "frames");
	size_t at = MIN((size_t)field_number(path, "culprit") + 1, json_array_size(frames));
	Document *document = NULL;

	while (at > 0 && !document)
		document = document_with(workspace, json_array_get(frames, --at));
	json_t *range = document ? document_range(document, field_number(json_array_get(frames, at),
									 "line")) :
				   NULL;
	if (!range)
		return document;
	g_autoptr(GString) text = g_string_new(NULL);
	finding_print(&(Page){ text, false, MESSAGE_WIDTH }, workspace->ranking, path, "");
	add(all, document,
	    json_pack("{so si ss so}", "range", range, "severity",
		      share >= WARNING_SHARE ? SEVERITY_WARNING : SEVERITY_INFORMATION, "message",
		      g_strstrip(text->str), "relatedInformation",
		      callers_json(workspace, frames, at)));
	return true;
}

static void add_misfit(Workspace *workspace, json_t *all, Document *document)
{
	const json_t *listing = document->buffer ? document_listing(workspace, document) : NULL;
	const json_t *source = json_object_get(listing, "source");

	if (field_is_set(source, "problem"))
		add(all, document,
		    json_pack("{s{s{si si} s{si si}} si ss}", "range", "start", "line", 0,
			      "character", 0, "end", "line", 0, "character", 0, "severity",
			      SEVERITY_WARNING, "message", field_text(source, "problem")));
}

json_t *lsp_diagnostics(Workspace *workspace)
{
	double total = (double)MAX(field_number(workspace->ranking, "total"), 1);
	g_autoptr(GList) documents = g_hash_table_get_values(workspace->documents);
	json_t *all = json_object();
	int shown = 0;

	json_each(path, json_object_get(workspace->ranking, "paths")) {
		double share = (double)field_number(path, "cost") / total;
		if (shown < SHOWN_FINDINGS && (share >= LEAST_SHARE || !shown))
			shown += add_finding(workspace, all, path, share);
	}
	for (const GList *each = documents; each; each = each->next)
		add_misfit(workspace, all, each->data);
	return all;
}
