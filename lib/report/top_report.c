#include "report/source_parts.h"

#define TEXT_COLUMN 53

typedef struct {
	uint32_t frame;
	uint64_t own, total, heaviest;
	uint64_t own_by_state[STATE_COUNT];
} Row;

// A recursive call is already in the total of its outermost one.
static GArray *gather(const Tree *tree)
{
	g_autofree uint32_t *outermost = tree_outermost(tree);
	g_autoptr(GHashTable) index = idmap_new(NULL);
	GArray *rows = array_new(Row);

	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		if (node->depth < 2 || !node->cost)
			continue;
		uint64_t key = function_key(tree->profile->dict, tree_frame(tree, i));
		if (!idmap_get(index, key))
			idmap_add(index, key, rows->len + 1);
		Row *row = array_slot(rows, Row, idmap_get(index, key) - 1);
		row->own += node->own_cost;
		row->total += outermost[i] == i ? node->cost : 0;
		for (int state = 0; state < STATE_COUNT; state++)
			row->own_by_state[state] += node->own_cost_by_state[state];
		if (!row->frame || node->own_cost > row->heaviest) {
			row->heaviest = node->own_cost;
			row->frame = node->own_frame ?: node->frame;
		}
	}
	return rows;
}

static int by_own(const void *left, const void *right)
{
	const Row *a = left, *b = right;
	return COMPARE(b->own, a->own) ?: COMPARE(b->total, a->total);
}

static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Tree) tree = tree_new(profile, query->metric, query->idle);
	g_autoptr(GArray) rows = gather(tree);
	json_t *functions = json_array();

	g_array_sort(rows, by_own);
	for (size_t i = 0; i < MIN(rows->len, limit); i++) {
		const Row *row = &g_array_index(rows, Row, i);
		json_t *function = json_frame(profile->dict, row->frame);
		json_object_set_new(function, "own", json_count(row->own));
		json_object_set_new(function, "total", json_count(row->total));
		json_set_states(function, row->own_by_state);
		json_array_append_new(functions, function);
	}
	json_object_set_new(report, "functions", functions);
	json_object_set_new(report, "omitted", json_count(rows->len - json_array_size(functions)));
	if (query->lines)
		lines_build(report, tree, profile, query, limit);
}

static void print(Page *page, const json_t *report)
{
	bool has_lines = field_is_set(report, "lines");
	const json_t *functions = json_object_get(report, has_lines ? "lines" : "functions");

	if (json_object_get(report, "listing"))
		return listing_print(page, report, json_object_get(report, "listing"));
	if (json_array_size(functions))
		page_printf(page, INK_DIM, "%8s %6s " STATE_HEADINGS " %9s %6s  FUNCTION\n", "OWN",
			    "", "TOTAL", "");
	json_each(function, functions) {
		int64_t own = field_number(function, "own"),
			total = field_number(function, "total");
		page_printf(page, INK_PLAIN, "%8s %6s ", cost_text(report, own).s,
			    share_text(report, own).s);
		page_state_columns(page, function);
		page_printf(page, INK_PLAIN, " %9s %6s  ", cost_text(report, total).s,
			    share_text(report, total).s);
		page_frame(page, INK_PLAIN, function, page_room(page));
		page_printf(page, INK_PLAIN, "\n");
		if (!field_is_set(function, "text"))
			continue;
		page_pad(page, TEXT_COLUMN);
		page_text(page, INK_BOLD, field_text(function, "text"), MAX(page_room(page), 20));
		page_printf(page, INK_PLAIN, "\n");
	}
	page_omitted(page, report, has_lines ? "lines" : "functions");
}

const Report report_top = {
	"top",		"each function's own and total cost", FOR_TOP, 10000, 25, .build = build,
	.print = print,
};
