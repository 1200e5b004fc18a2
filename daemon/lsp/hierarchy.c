// The call hierarchy, costliest first.
#include "lsp/features.h"

#include "classify/namesakes.h"

#include <string.h>

#define SYMBOL_FUNCTION 12
#define MAX_NAME_WIDTH 120

// What an item carries, for the editor to hand back.
static json_t *identity_json(const Workspace *workspace, const FrameSource *place)
{
	const Dict *dict = workspace->profile->dict;
	const Frame *frame = dict_frame(dict, place->frame);

	return json_pack("{ss so}", "function", dict_string(dict, frame->function), "module",
			 json_text(dict, dict_module(dict, frame->module)->path));
}

// The share leads the name, because editors show little else. An item must be somewhere, so one
// without source stands at the call, in the document that was asked about. Takes that range.
static json_t *item_json(Workspace *workspace, const FrameSource *place, uint64_t cost,
			 const Document *asked, json_t *call_range)
{
	g_autoptr(json_t) fallback = call_range;
	Document *document = document_of(workspace, place->file);
	g_autoptr(json_t) range = document ?
					  document_range(document, place_line(workspace, place)) :
					  NULL;
	g_autofree char *name = workspace_name(workspace, place->frame, MAX_NAME_WIDTH);
	const json_t *report = workspace->report;

	if (!range && !fallback)
		return NULL;
	return json_pack("{so si so ss sO sO so}", "name",
			 json_sprintf("%s %s", share_text(report, (int64_t)cost).s, name), "kind",
			 SYMBOL_FUNCTION, "detail",
			 json_sprintf("%s%s", cost_text(report, (int64_t)cost).s,
				      range ? "" : ", no source"),
			 "uri", (range ? document : asked)->uri, "range", range ?: fallback,
			 "selectionRange", range ?: fallback, "data",
			 identity_json(workspace, place));
}

json_t *lsp_hierarchy(Workspace *workspace, const json_t *parameters)
{
	Document *document = asked_document(workspace, parameters);
	const ListedFunction *function = document ? function_at(workspace, document->listing,
								asked_line(document, parameters)) :
						    NULL;
	json_t *item = function ? item_json(workspace, &function->place, function->cost.total.all,
					    document, NULL) :
				  NULL;

	return item ? json_pack("[o]", item) : NULL;
}

// A listing has an entry for each call site, and this for each function.
typedef struct {
	const FrameSource *place;
	uint64_t cost;
	json_t *ranges;
} Neighbour;

static int by_cost(const void *a, const void *b)
{
	return COMPARE(((const Neighbour *)b)->cost, ((const Neighbour *)a)->cost);
}

// The calls are in document, or if that is NULL in each neighbour's own.
static GArray *gather(Workspace *workspace, const GArray *calls, Document *document)
{
	const Dict *dict = workspace->profile->dict;
	g_autoptr(GHashTable) places = idmap_new(NULL); // from 1
	GArray *neighbours = array_new(Neighbour);

	array_each(const ListedCall, call, calls) {
		Document *where = document ?: document_of(workspace, call->place.file);
		uint64_t key = function_key(dict, call->place.frame);
		if (!idmap_get(places, key)) {
			g_array_append_val(neighbours,
					   ((Neighbour){ &call->place, 0, json_array() }));
			idmap_add(places, key, neighbours->len);
		}
		Neighbour *neighbour = &g_array_index(neighbours, Neighbour,
						      idmap_get(places, key) - 1);
		neighbour->cost += call->cost;
		if (where)
			json_array_append_new(neighbour->ranges,
					      document_range(where, call->call_line));
	}
	g_array_sort(neighbours, by_cost);
	return neighbours;
}

static const ListedFunction *function_of(const Workspace *workspace, const Listing *listing,
					 const json_t *identity)
{
	const Dict *dict = workspace->profile->dict;

	array_each(const ListedFunction, function, listing->functions) {
		const Frame *frame = dict_frame(dict, function->place.frame);
		if (!strcmp(dict_string(dict, frame->function), field_text(identity, "function")) &&
		    !strcmp(dict_string(dict, dict_module(dict, frame->module)->path),
			    field_text(identity, "module")))
			return function;
	}
	return NULL;
}

static json_t *calls_of(Workspace *workspace, const json_t *item, bool are_callees)
{
	Document *document = document_if_fits(workspace,
					      document_named(workspace, field_text(item, "uri")));
	const ListedFunction *own = document ? function_of(workspace, document->listing,
							   json_object_get(item, "data")) :
					       NULL;
	json_t *calls = json_array();

	if (!own)
		return calls;
	g_autoptr(GArray) neighbours = gather(workspace, are_callees ? own->callees : own->callers,
					      are_callees ? document : NULL);
	array_each(const Neighbour, each, neighbours) {
		json_t *site = are_callees ? json_incref(json_array_get(each->ranges, 0)) : NULL;
		json_t *other = item_json(
			workspace, each->place, each->cost, document,
			site ?: document_range(document, place_line(workspace, &own->place)));
		if (other)
			json_array_append_new(calls,
					      json_pack("{so sO}", are_callees ? "to" : "from",
							other, "fromRanges", each->ranges));
		json_decref(each->ranges);
	}
	return calls;
}

json_t *lsp_callers(Workspace *workspace, const json_t *parameters)
{
	return calls_of(workspace, json_object_get(parameters, "item"), false);
}

json_t *lsp_callees(Workspace *workspace, const json_t *parameters)
{
	return calls_of(workspace, json_object_get(parameters, "item"), true);
}
