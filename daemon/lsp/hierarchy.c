// The call hierarchy, costliest first.
#include "lsp/features.h"

#include <string.h>

#define SYMBOL_FUNCTION 12
#define MAX_NAME_WIDTH 120

// The share leads the name, because editors show little else. An item must be somewhere, so one
// without source stands at the call, in the document that was asked about. Takes that range.
static json_t *item_json(Workspace *workspace, const json_t *function, int64_t cost,
			 const Document *asked, json_t *call_range)
{
	g_autoptr(json_t) fallback = call_range;
	Document *document = document_of(workspace, function);
	g_autoptr(json_t) range = document ? document_range(document, function_line(function)) :
					     NULL;
	g_autofree char *name = text_safe(field_text(function, "function"), MAX_NAME_WIDTH);
	const json_t *report = workspace->ranking;

	if (!range && !fallback)
		return NULL;
	return json_pack(
		"{so si so ss sO sO s{sO sO}}", "name",
		json_sprintf("%s %s", share_text(report, cost).s, name), "kind", SYMBOL_FUNCTION,
		"detail",
		json_sprintf("%s%s", cost_text(report, cost).s, range ? "" : ", no source"), "uri",
		(range ? document : asked)->uri, "range", range ?: fallback, "selectionRange",
		range ?: fallback, "data", "function", json_object_get(function, "function"),
		"module", json_object_get(function, "module"));
}

json_t *lsp_hierarchy(Workspace *workspace, const json_t *parameters)
{
	Document *document = asked_document(workspace, parameters);
	const json_t *function =
		document ? function_at(document->listing, asked_line(document, parameters)) : NULL;
	json_t *item = function ? item_json(workspace, function, field_number(function, "total"),
					    document, NULL) :
				  NULL;

	return item ? json_pack("[o]", item) : NULL;
}

static bool is_same_function(const json_t *a, const json_t *b)
{
	return !strcmp(field_text(a, "function"), field_text(b, "function")) &&
	       !strcmp(field_text(a, "module"), field_text(b, "module"));
}

// A listing has an entry for each call site.
typedef struct {
	const json_t *function;
	int64_t cost;
	json_t *ranges;
} Neighbour;

static int by_cost(const void *a, const void *b)
{
	return COMPARE(((const Neighbour *)b)->cost, ((const Neighbour *)a)->cost);
}

// The calls are in document, or if that is NULL in each neighbour's own.
static GArray *gather(Workspace *workspace, const json_t *calls, Document *document)
{
	GArray *neighbours = array_new(Neighbour);

	json_each(call, calls) {
		Document *where = document ?: document_of(workspace, call);
		guint i = 0;
		while (i < neighbours->len &&
		       !is_same_function(g_array_index(neighbours, Neighbour, i).function, call))
			i++;
		if (i == neighbours->len)
			g_array_append_val(neighbours, ((Neighbour){ call, 0, json_array() }));
		Neighbour *neighbour = &g_array_index(neighbours, Neighbour, i);
		neighbour->cost += field_number(call, "cost");
		if (where)
			json_array_append_new(neighbour->ranges,
					      document_range(where,
							     field_number(call, "call_line")));
	}
	g_array_sort(neighbours, by_cost);
	return neighbours;
}

static json_t *calls_of(Workspace *workspace, const json_t *item, bool are_callees)
{
	Document *document = document_named(workspace, field_text(item, "uri"));
	const json_t *listing = document ? document_listing(workspace, document) : NULL,
		     *own = NULL;
	json_t *calls = json_array();

	json_each(function, listing_fits(listing) ? json_object_get(listing, "functions") : NULL)
		own = is_same_function(function, json_object_get(item, "data")) ? function : own;
	g_autoptr(GArray) neighbours =
		gather(workspace, json_object_get(own, are_callees ? "callees" : "callers"),
		       are_callees ? document : NULL);
	array_each(const Neighbour, each, neighbours) {
		json_t *site = are_callees ? json_incref(json_array_get(each->ranges, 0)) : NULL;
		json_t *other = item_json(workspace, each->function, each->cost, document,
					  site ?: document_range(document, function_line(own)));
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
