// The top findings that lie in the workspace, and the open files that do not fit the profile.
#include "lsp/features.h"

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

// The document of a frame that has a line, if its lines fit. range is as document_range() gives it.
static Document *locate(Workspace *workspace, uint32_t frame, json_t **range)
{
	uint32_t line = workspace_frame(workspace, frame)->line;
	Document *document = line ? document_of(workspace, source_map_find(workspace->map, frame)) :
				    NULL;

	*range = document ? document_range(document, line) : NULL;
	return document;
}

static json_t *callers_json(Workspace *workspace, const Finding *finding, guint below)
{
	json_t *callers = json_array(), *range;

	for (guint i = below; i-- > 0 && below - i <= SHOWN_CALLERS;) {
		uint32_t frame = finding_frame(workspace->result->tree, finding, i);
		Document *document = locate(workspace, frame, &range);
		g_autofree char *name = workspace_name(workspace, frame, MESSAGE_WIDTH);
		if (range)
			json_array_append_new(callers,
					      json_pack("{s{ss so} so}", "location", "uri",
							document->uri, "range", range, "message",
							json_sprintf("called from %s", name)));
	}
	return callers;
}

// Where its chain ends, or at the culprit's line, or else at that of its nearest caller in the
// workspace. path is its JSON.
static bool add_finding(Workspace *workspace, json_t *all, const Finding *finding,
			const json_t *path)
{
	guint at = MIN(finding->culprit + 1, finding->path->len);
	Document *document = NULL;
	json_t *range = NULL;

	if (finding->chain && !finding->chain->is_unseen)
		document = locate(workspace,
				  dict_stack(workspace->result->tree->profile->dict,
					     chain_end(finding->chain)->own)
					  ->frame,
				  &range);
	while (at > 0 && !document)
		document = locate(workspace, finding_frame(workspace->result->tree, finding, --at),
				  &range);
	if (!range)
		return document;
	g_autoptr(GString) text = g_string_new(NULL);
	finding_print(&(Page){ text, false, MESSAGE_WIDTH }, workspace->report, path, "");
	add(all, document,
	    json_pack("{so si ss so}", "range", range, "severity",
		      workspace_share(workspace, finding->cost) >= WARNING_SHARE ?
			      SEVERITY_WARNING :
			      SEVERITY_INFORMATION,
		      "message", g_strstrip(text->str), "relatedInformation",
		      callers_json(workspace, finding, at)));
	return true;
}

static void add_misfit(Workspace *workspace, json_t *all, Document *document)
{
	const Listing *listing = document->buffer ? document_listing(workspace, document) : NULL;

	if (listing && listing->source->problem)
		add(all, document,
		    json_pack("{s{s{si si} s{si si}} si ss}", "range", "start", "line", 0,
			      "character", 0, "end", "line", 0, "character", 0, "severity",
			      SEVERITY_WARNING, "message", listing->source->problem));
}

json_t *lsp_diagnostics(Workspace *workspace)
{
	g_autoptr(GList) documents = g_hash_table_get_values(workspace->documents);
	json_t *all = json_object();
	int shown = 0;

	json_each(path, json_object_get(workspace->report, "paths")) {
		const Finding *finding = ranking_get(workspace->result->ranking, path_index + 1);
		if (shown < SHOWN_FINDINGS &&
		    (workspace_share(workspace, finding->cost) >= LEAST_SHARE || !shown))
			shown += add_finding(workspace, all, finding, path);
	}
	for (const GList *each = documents; each; each = each->next)
		add_misfit(workspace, all, each->data);
	return all;
}
