// The tree, and its flat form in `top`.
#include "report/text/printers.h"

#define MAX_INDENT 40
#define TEXT_COLUMN 53

static void print_figures(Page *page, const json_t *report, const json_t *node)
{
	int64_t runs = field_number(node, "runs"), own = field_number(node, "own_cost");
	bool has_latency = runs && field_number(json_object_get(node, "total_ns"), "conservative");

	page_printf(page, STYLE_PLAIN, "%6s %6s ", share_text(report, field_number(node, "cost")).s,
		    own ? share_text(report, own).s : "-");
	page_state_columns(page, node);
	page_printf(page, STYLE_PLAIN, " %6s %15s  ", runs ? text_count(runs).s : "",
		    has_latency ? latency_text(node, "total_ns", runs).s : "");
}

// Whether each node has a later sibling among those shown.
static bool *find_later_siblings(const json_t *nodes)
{
	g_autoptr(GHashTable) parents = idmap_new(NULL);
	bool *later = g_new0(bool, json_array_size(nodes));

	for (size_t i = json_array_size(nodes); i-- > 0;)
		later[i] = !g_hash_table_add(
			parents, ID(field_number(json_array_get(nodes, i), "parent_id")));
	return later;
}

// An only child stands right under its parent, so that long chains do not run off the page.
void tree_print(Page *page, const json_t *report)
{
	const json_t *nodes = json_object_get(report, "nodes");
	g_autofree bool *later = find_later_siblings(nodes);
	g_autoptr(GHashTable) margins =
		idmap_new(g_free); // what a node's children are prefixed with

	if (json_array_size(nodes))
		page_printf(page, STYLE_DIM, "%6s %6s " STATE_HEADINGS " %6s %15s  %s\n", "TOTAL",
			    "OWN", "RUNS", "MEAN RUN",
			    field_is_set(report, "bottom_up") ? "FUNCTION, THEN ITS CALLERS" :
								"FUNCTION");
	for (size_t i = 0; i < json_array_size(nodes); i++) {
		const json_t *node = json_array_get(nodes, i);
		int64_t parent = field_number(node, "parent_id");
		const char *margin = g_hash_table_lookup(margins, ID(parent)) ?: "";
		bool is_only = !later[i] && i &&
			       field_number(json_array_get(nodes, i - 1), "id") == parent;
		bool branches = parent && !is_only;
		int hidden = MAX((int)strlen(margin) - MAX_INDENT, 0);

		print_figures(page, report, node);
		page_printf(page, STYLE_DIM, "%s%s", margin + hidden,
			    !branches ? "" :
			    later[i]  ? "|-" :
					"`-");
		if (parent)
			page_frame(page, STYLE_PLAIN, node, page_room(page));
		else
			page_text(page, STYLE_BOLD, field_text(node, "process"), 0);
		page_printf(page, STYLE_PLAIN, "\n");
		g_hash_table_insert(margins, ID(field_number(node, "id")),
				    g_strconcat(margin,
						!branches ? "" :
						later[i]  ? "| " :
							    "  ",
						NULL));
	}
	page_omitted(page, report, "contexts");
}

void top_print(Page *page, const json_t *report)
{
	bool has_lines = field_is_set(report, "lines");
	const json_t *functions = json_object_get(report, has_lines ? "lines" : "functions");

	if (json_object_get(report, "listing"))
		return listing_print(page, report, json_object_get(report, "listing"));
	if (json_array_size(functions))
		page_printf(page, STYLE_DIM, "%8s %6s " STATE_HEADINGS " %9s %6s  FUNCTION\n",
			    "OWN", "", "TOTAL", "");
	json_each(function, functions) {
		int64_t own = field_number(function, "own"),
			total = field_number(function, "total");
		page_printf(page, STYLE_PLAIN, "%8s %6s ", cost_text(report, own).s,
			    share_text(report, own).s);
		page_state_columns(page, function);
		page_printf(page, STYLE_PLAIN, " %9s %6s  ", cost_text(report, total).s,
			    share_text(report, total).s);
		page_frame(page, STYLE_PLAIN, function, page_room(page));
		page_printf(page, STYLE_PLAIN, "\n");
		if (!field_is_set(function, "text"))
			continue;
		page_pad(page, TEXT_COLUMN);
		page_text(page, STYLE_BOLD, field_text(function, "text"), MAX(page_room(page), 20));
		page_printf(page, STYLE_PLAIN, "\n");
	}
	page_omitted(page, report, has_lines ? "lines" : "functions");
}
