#include "report/parts.h"

#define MAX_INDENT 40
// Turning deep recursion upside down multiplies nodes.
#define MAX_INVERTED_NODES 1000000

static void add_own_as_total(Node *to, const Node *from)
{
	to->cost += from->own_cost;
	to->runs += from->runs;
	to->cut_runs += from->cut_runs;
	for (int state = 0; state < STATE_COUNT; state++)
		to->state_ns[state] += from->own_cost_by_state[state];
	for (int estimate = 0; estimate < ESTIMATES; estimate++) {
		to->latency_ns[estimate] += from->latency_ns[estimate];
		to->own_latency_ns[estimate] += from->own_latency_ns[estimate];
		to->longest_ns[estimate] = MAX(to->longest_ns[estimate],
					       from->longest_ns[estimate]);
	}
}

static uint32_t inverted_child(Tree *inverted, Intern *keys, uint32_t parent, uint32_t process,
			       uint32_t frame)
{
	const Dict *dict = inverted->profile->dict;
	uint64_t key[] = { (uint64_t)process << 32 | (parent + 1),
			   function_key(dict, dict_frame(dict, frame)) };
	uint32_t index = keys->count < MAX_INVERTED_NODES ? intern_add(keys, key) :
							    intern_find(keys, key);

	if (index == inverted->nodes->len) {
		Node node = { .parent = parent,
			      .depth = tree_node(inverted, parent)->depth + 1,
			      .process = process,
			      .frame = frame };
		g_array_append_val(inverted->nodes, node);
	}
	return index;
}

// Under each process, the functions that have cost of their own; under each of those, its
// callers. Every node holds the figures of that first function when so called.
static Tree *invert(const Tree *tree)
{
	Tree *inverted = g_memdup2(
		&(Tree){ tree->profile, g_array_set_size(array_new(Node), 1), NULL }, sizeof(Tree));
	Intern keys;

	intern_init(&keys, 2 * sizeof(uint64_t));
	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *leaf = tree_node(tree, i);
		uint32_t frame = 0;
		for (uint32_t to = 0, at = i; leaf->own_cost && tree_node(tree, at)->depth;) {
			to = inverted_child(inverted, &keys, to, leaf->process, frame);
			if (!to)
				break;
			Node *node = tree_node(inverted, to);
			add_own_as_total(node, leaf);
			node->own_cost += node->depth == 2 ? leaf->own_cost : 0;
			frame = node->depth == 1 ? leaf->own_frame :
						   tree_node(tree, at)->call_frame;
			at = node->depth == 1 ? at : tree_node(tree, at)->parent;
			if (tree_node(tree, at)->depth == 1)
				break;
		}
	}
	intern_clear(&keys);
	return inverted;
}

// A parent costs at least as much as its child and has a lower index, so it sorts first.
static int by_cost(const void *left, const void *right, void *tree)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return COMPARE(tree_node(tree, b)->cost, tree_node(tree, a)->cost) ?: COMPARE(a, b);
}

// Links only the costliest nodes, each among its siblings by cost. Returns how many are left out.
static size_t prune(Tree *tree, size_t limit)
{
	g_autoptr(GArray) order = array_new(uint32_t);

	for (uint32_t i = 0; i < tree->nodes->len; i++) {
		tree_node(tree, i)->first_child = 0;
		if (i && tree_node(tree, i)->cost)
			g_array_append_val(order, i);
	}
	g_array_sort_with_data(order, by_cost, tree);
	for (size_t i = MIN(order->len, limit); i-- > 0;) {
		uint32_t index = g_array_index(order, uint32_t, i);
		Node *node = tree_node(tree, index), *parent = tree_node(tree, node->parent);
		node->next_sibling = parent->first_child;
		parent->first_child = index;
	}
	return order->len - MIN(order->len, limit);
}

static json_t *node_json(const Tree *tree, uint32_t index)
{
	const Node *node = tree_node(tree, index);
	json_t *json = json_pack("{so so so ss}", "id", json_count(index), "parent_id",
				 node->parent ? json_count(node->parent) : json_null(), "depth",
				 json_count(node->depth - 1), "process",
				 dict_string(tree->profile->dict, node->process));

	json_object_update_new(json, json_frame(tree->profile->dict, node->frame));
	json_object_set_new(json, "cost", json_count(node->cost));
	json_object_set_new(json, "own_cost", json_count(node->own_cost));
	json_set_node(json, tree, node);
	if (node->depth == 1) {
		json_object_set_new(json, "function", json_null());
		json_object_set_new(json, "runs", json_null());
	}
	return json;
}

// A flat list, parents first: JSON parsers refuse the nesting that a deep stack would need.
static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Tree) top_down = tree_new(profile, query->metric, query->idle);
	g_autoptr(Tree) bottom_up = query->bottom_up ? invert(top_down) : NULL;
	Tree *tree = bottom_up ?: top_down;
	size_t omitted = prune(tree, limit);
	json_t *nodes = json_array();

	for (uint32_t at = tree_next(tree, 0); at; at = tree_next(tree, at))
		json_array_append_new(nodes, node_json(tree, at));
	json_object_set_new(report, "bottom_up", json_boolean(query->bottom_up));
	json_object_set_new(report, "nodes", nodes);
	json_object_set_new(report, "omitted", json_count(omitted));
}

static void print_figures(Page *page, const json_t *report, const json_t *node)
{
	int64_t runs = field_number(node, "runs"), own = field_number(node, "own_cost");
	bool has_latency = runs && field_number(json_object_get(node, "total_ns"), "conservative");

	page_printf(page, INK_PLAIN, "%6s %6s ", share_text(report, field_number(node, "cost")).s,
		    own ? share_text(report, own).s : "-");
	page_state_columns(page, node);
	page_printf(page, INK_PLAIN, " %6s %15s  ", runs ? text_count(runs).s : "",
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
static void print(Page *page, const json_t *report)
{
	const json_t *nodes = json_object_get(report, "nodes");
	g_autofree bool *later = find_later_siblings(nodes);
	g_autoptr(GHashTable) margins =
		idmap_new(g_free); // what a node's children are prefixed with

	if (json_array_size(nodes))
		page_printf(page, INK_DIM, "%6s %6s " STATE_HEADINGS " %6s %15s  %s\n", "TOTAL",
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
		page_printf(page, INK_DIM, "%s%s", margin + hidden,
			    !branches ? "" :
			    later[i]  ? "|-" :
					"`-");
		if (parent)
			page_frame(page, INK_PLAIN, node, page_room(page));
		else
			page_text(page, INK_BOLD, field_text(node, "process"), 0);
		page_printf(page, INK_PLAIN, "\n");
		g_hash_table_insert(margins, ID(field_number(node, "id")),
				    g_strconcat(margin,
						!branches ? "" :
						later[i]  ? "| " :
							    "  ",
						NULL));
	}
	page_omitted(page, report, "contexts");
}

const Report report_tree = {
	"tree",
	"the calling-context tree, with cost, runs and latency",
	FOR_TREE,
	10000,
	60,
	.build = build,
	.print = print,
};
