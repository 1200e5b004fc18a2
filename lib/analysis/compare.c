#include "analysis/compare.h"

#include <math.h>

struct Comparison {
	Tree *trees[SIDES];
	double scales[SIDES];
	Dict *names;
	uint32_t *matches[SIDES]; // for each frame, one of names
	GArray *pairs;
	LeastChange least;
	uint32_t *pair_of[SIDES]; // for each node
};

static ContextChange *pair_at(const Comparison *comparison, uint32_t index)
{
	return &g_array_index(comparison->pairs, ContextChange, index);
}

static void change_add(Change *to, Change from)
{
	to->cost[BEFORE] += from.cost[BEFORE];
	to->cost[AFTER] += from.cost[AFTER];
	to->variance += from.variance;
}

static Change own_change(const Comparison *comparison, int side, const Node *node)
{
	double scale = comparison->scales[side];
	Change change = { .variance = scale * scale *
				      (node->own_variance + node->own_run_variance) };

	change.cost[side] = scale * (double)node->own_cost;
	return change;
}

static uint32_t name_of(const Comparison *comparison, int side, uint32_t index)
{
	const Tree *tree = comparison->trees[side];
	const Node *node = tree_node(tree, index);

	return node->depth == 1 ? dict_add_string(comparison->names,
						  dict_string(tree->profile->dict, node->process)) :
				  comparison->matches[side][node->frame];
}

static bool has_one_process(const Tree *tree)
{
	uint32_t first = tree_node(tree, 0)->first_child;
	return first && !tree_node(tree, first)->next_sibling;
}

// Two builds of one program often have different names.
static void add_side(Comparison *comparison, Intern *keys, int side)
{
	const Tree *tree = comparison->trees[side];
	bool is_one_program = has_one_process(comparison->trees[BEFORE]) &&
			      has_one_process(comparison->trees[AFTER]);
	uint32_t *pair_of = comparison->pair_of[side] = g_new0(uint32_t, tree->nodes->len);

	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		uint32_t name = is_one_program && node->depth == 1 ? 0 :
								     name_of(comparison, side, i);
		pair_of[i] = intern_add(keys, (uint32_t[]){ pair_of[node->parent], name + 1 });
		ContextChange *pair = array_slot(comparison->pairs, ContextChange, pair_of[i]);
		pair->parent = pair_of[node->parent];
		pair->name = dict_string(comparison->names, name);
		change_add(&pair->own, own_change(comparison, side, node));
	}
}

Comparison *comparison_new(Tree *before, Tree *after, double scale, LeastChange least)
{
	Comparison *comparison = g_memdup2(&(Comparison){ { before, after },
							  { scale, 1 },
							  dict_new(),
							  .pairs = array_new(ContextChange),
							  least },
					   sizeof(Comparison));
	Intern keys;

	match_functions(comparison->trees, comparison->names, comparison->matches);
	intern_init_tree(&keys, 2 * sizeof(uint32_t));
	g_array_append_vals(comparison->pairs, &(ContextChange){ .name = "" }, 1);
	for (int side = 0; side < SIDES; side++)
		add_side(comparison, &keys, side);
	intern_clear(&keys);
	for (guint i = comparison->pairs->len; i-- > 1;) {
		ContextChange *pair = pair_at(comparison, i);
		change_add(&pair->total, pair->own);
		change_add(&pair_at(comparison, pair->parent)->total, pair->total);
	}
	return comparison;
}

void comparison_free(Comparison *comparison)
{
	dict_unref(comparison->names);
	g_array_unref(comparison->pairs);
	for (int side = 0; side < SIDES; side++) {
		g_free(comparison->matches[side]);
		g_free(comparison->pair_of[side]);
	}
	g_free(comparison);
}

Change comparison_total(const Comparison *comparison)
{
	return pair_at(comparison, 0)->total;
}

LeastChange comparison_least(const Comparison *comparison)
{
	return comparison->least;
}

const GArray *comparison_contexts(const Comparison *comparison)
{
	return comparison->pairs;
}

const char *comparison_name(const Comparison *comparison, int side, uint32_t frame)
{
	return dict_string(comparison->names, comparison->matches[side][frame]);
}

double change_noise(Change change)
{
	return NOISE_DEVIATIONS * sqrt(change.variance);
}

static double smaller_side(Change change)
{
	return MIN(change.cost[BEFORE], change.cost[AFTER]);
}

Significance comparison_judge(const Comparison *comparison, Change change)
{
	double amount = fabs(change_amount(change));

	if (amount <= change_noise(change))
		return CHANGE_NOISE;
	if (amount <= comparison->least.of_itself * smaller_side(change))
		return CHANGE_SMALL;
	if (amount <= comparison->least.of_total * smaller_side(comparison_total(comparison)))
		return CHANGE_MINOR;
	return CHANGE_REAL;
}

// A recursive call is already in the total of its outermost one.
static void add_functions(const Comparison *comparison, int side, GArray *rows)
{
	const Tree *tree = comparison->trees[side];
	g_autofree uint32_t *outermost = tree_outermost(tree);
	g_autofree Change *totals = g_new0(Change, tree->nodes->len);
	g_autoptr(GArray) heaviest = array_new(uint64_t);

	for (guint i = tree->nodes->len; i-- > 1;) {
		const Node *node = tree_node(tree, i);
		change_add(&totals[i], own_change(comparison, side, node));
		change_add(&totals[node->parent], totals[i]);
		if (node->depth < 2 || !node->cost)
			continue;
		uint32_t name = name_of(comparison, side, i);
		FunctionChange *row = array_slot(rows, FunctionChange, name);
		change_add(&row->own, own_change(comparison, side, node));
		change_add(&row->total, outermost[i] == i ? totals[i] : (Change){});
		if (node->own_cost < *array_slot(heaviest, uint64_t, name))
			continue;
		g_array_index(heaviest, uint64_t, name) = node->own_cost;
		row->side = side;
		row->frame = node->own_frame ?: node->frame;
	}
}

static int by_change(const void *left, const void *right)
{
	const FunctionChange *a = left, *b = right;

	return COMPARE(!a->frame, !b->frame)						 ?:
		       COMPARE(fabs(change_amount(b->own)), fabs(change_amount(a->own))) ?:
		       COMPARE(fabs(change_amount(b->total)), fabs(change_amount(a->total)));
}

GArray *comparison_functions(const Comparison *comparison)
{
	GArray *rows = array_new(FunctionChange);

	for (int side = 0; side < SIDES; side++)
		add_functions(comparison, side, rows);
	g_array_sort(rows, by_change);
	while (rows->len && !g_array_index(rows, FunctionChange, rows->len - 1).frame)
		g_array_set_size(rows, rows->len - 1);
	return rows;
}

// A change belongs to the deepest context at which it is real. Below that it is left to cancel out
// or to add up, so that neither noise nor a cost that is spread thin misleads.
static Change *settle(const Comparison *comparison)
{
	Change *left = g_new0(Change, comparison->pairs->len);

	for (guint i = comparison->pairs->len; i-- > 1;) {
		change_add(&left[i], pair_at(comparison, i)->own);
		if (comparison_judge(comparison, left[i]) == CHANGE_REAL)
			continue;
		change_add(&left[pair_at(comparison, i)->parent], left[i]);
		left[i] = (Change){};
	}
	return left;
}

static void pass_up(Tree *tree, Node *node)
{
	Node *parent = tree_node(tree, node->parent);

	parent->own_cost += node->own_cost;
	parent->own_samples += node->own_samples;
	for (int state = 0; state < STATE_COUNT; state++)
		parent->own_cost_by_state[state] += node->own_cost_by_state[state];
}

void comparison_keep_excess(const Comparison *comparison, int side)
{
	Tree *tree = comparison->trees[side];
	g_autofree Change *settled = settle(comparison);

	for (guint i = tree->nodes->len; i-- > 1;) {
		Node *node = tree_node(tree, i);
		Change change = settled[comparison->pair_of[side][i]];
		double excess = MAX(change.cost[side] - change.cost[!side], 0);
		if (change_amount(change) == 0 && node->parent)
			pass_up(tree, node);
		node_scale_own(node, excess > 0 ?
					     comparison->scales[side] * excess / change.cost[side] :
					     0);
		node->own_variance = change.variance;
	}
	tree_add_up_costs(tree);
}

double *comparison_usual_latencies(const Comparison *comparison, int estimate)
{
	const Tree *before = comparison->trees[BEFORE], *after = comparison->trees[AFTER];
	g_autofree double *by_pair = g_new0(double, comparison->pairs->len);
	double *usual = g_new0(double, after->nodes->len);

	for (guint i = 1; i < before->nodes->len; i++)
		by_pair[comparison->pair_of[BEFORE][i]] +=
			comparison->scales[BEFORE] *
			(double)node_shown_latency(tree_node(before, i), estimate);
	for (guint i = 1; i < after->nodes->len; i++)
		usual[i] = by_pair[comparison->pair_of[AFTER][i]];
	return usual;
}
