#include "analysis/tree_views.h"

#include "classify/namesakes.h"

// Turning deep recursion upside down multiplies nodes.
#define MAX_INVERTED_NODES 1000000

static void add_timing(Timing *to, const Timing *from)
{
	to->runs += from->runs;
	to->cut_runs += from->cut_runs;
	for (int estimate = 0; estimate < ESTIMATES; estimate++) {
		to->latency_ns[estimate] += from->latency_ns[estimate];
		to->own_latency_ns[estimate] += from->own_latency_ns[estimate];
		to->longest_ns[estimate] = MAX(to->longest_ns[estimate],
					       from->longest_ns[estimate]);
	}
}

static void add_own_as_total(Node *to, const Node *from)
{
	to->cost += from->own_cost;
	for (int state = 0; state < STATE_COUNT; state++)
		to->state_ns[state] += from->own_cost_by_state[state];
	if (from->timing)
		add_timing(node_own_timing(to), from->timing);
}

static uint32_t inverted_child(Tree *inverted, Intern *keys, uint32_t parent, uint32_t process,
			       uint32_t frame)
{
	const Dict *dict = inverted->profile->dict;
	uint64_t key[] = { (uint64_t)(process + 1) << 32 | parent, function_key(dict, frame) };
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

Tree *tree_invert(const Tree *tree)
{
	Tree *inverted = g_memdup2(
		&(Tree){ tree->profile, g_array_set_size(array_new(Node), 1), NULL }, sizeof(Tree));
	Intern keys;

	intern_init_tree(&keys, 2 * sizeof(uint64_t));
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

// Returns the cost of the costliest one that was dropped, or 0.
static uint64_t keep_costliest(Tree *tree, GArray *order, size_t limit)
{
	g_array_sort_with_data(order, by_cost, tree);
	if (order->len <= limit)
		return 0;
	uint64_t dropped = tree_node(tree, g_array_index(order, uint32_t, limit))->cost;
	g_array_set_size(order, limit);
	return dropped;
}

// Sorts only the nodes that can still be among those kept, which are few of a million.
size_t tree_prune(Tree *tree, size_t limit)
{
	g_autoptr(GArray) order = array_new(uint32_t);
	uint64_t dropped = 0;
	size_t with_cost = 0;

	for (uint32_t i = 0; i < tree->nodes->len; i++) {
		Node *node = tree_node(tree, i);
		node->first_child = 0;
		with_cost += i && node->cost;
		if (i && node->cost > dropped)
			g_array_append_val(order, i);
		if (order->len / 2 > limit)
			dropped = keep_costliest(tree, order, limit);
	}
	keep_costliest(tree, order, limit);
	for (size_t i = order->len; i-- > 0;) {
		uint32_t index = g_array_index(order, uint32_t, i);
		Node *node = tree_node(tree, index), *parent = tree_node(tree, node->parent);
		node->next_sibling = parent->first_child;
		parent->first_child = index;
	}
	return with_cost - order->len;
}

static int by_own(const void *left, const void *right)
{
	const FunctionCost *a = left, *b = right;
	return COMPARE(b->own, a->own) ?: COMPARE(b->total, a->total);
}

// A recursive call is already in the total of its outermost one.
GArray *tree_functions(const Tree *tree)
{
	g_autofree uint32_t *outermost = tree_outermost(tree);
	g_autoptr(GHashTable) index = idmap_new(NULL);
	GArray *rows = array_new(FunctionCost);

	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		if (node->depth < 2 || !node->cost)
			continue;
		uint64_t key = function_key(tree->profile->dict, node->frame);
		if (!idmap_get(index, key))
			idmap_add(index, key, rows->len + 1);
		FunctionCost *row = array_slot(rows, FunctionCost, idmap_get(index, key) - 1);
		row->own += node->own_cost;
		row->total += outermost[i] == i ? node->cost : 0;
		for (int state = 0; state < STATE_COUNT; state++)
			row->own_by_state[state] += node->own_cost_by_state[state];
		if (!row->frame || node->own_cost > row->heaviest) {
			row->heaviest = node->own_cost;
			row->frame = node->own_frame ?: node->frame;
		}
	}
	g_array_sort(rows, by_own);
	return rows;
}
