#include "analysis/rank.h"

#include "analysis/causes.h"
#include "analysis/own_nodes.h"
#include "analysis/queues.h"
#include "analysis/thresholds.h"
#include "classify/owner.h"

#define MAX_CALLEES 3

static int by_cost(const void *left, const void *right)
{
	const PathStep *a = left, *b = right;
	return COMPARE(b->cost, a->cost) ?: COMPARE(a->node, b->node);
}

// Sorts candidates (PathStep), keeps the best, and returns a ranking with as many empty findings.
static Ranking *keep_costliest(const Tree *tree, GArray *candidates, size_t limit)
{
	Ranking *ranking = ranking_new(tree);

	ranking->count = candidates->len;
	g_array_sort(candidates, by_cost);
	for (uint32_t rank = 1; rank <= MIN(candidates->len, limit); rank++)
		g_array_append_vals(ranking->findings, &(Finding){ .rank = rank }, 1);
	return ranking;
}

static void add_own(Finding *finding, const Node *node)
{
	finding->samples += node->own_samples;
	for (int state = 0; state < STATE_COUNT; state++)
		finding->cost_by_state[state] += node->own_cost_by_state[state];
}

static void begin_finding(Finding *finding, const Tree *tree, PathStep head)
{
	g_autoptr(GArray) path = array_new(uint32_t);

	finding->process = tree_node(tree, head.node)->process;
	finding->cost = head.cost;
	finding->path = array_new(PathStep);
	finding->callees = array_new(PathStep);
	tree_path(tree, head.node, path);
	array_each(const uint32_t, node, path)
		g_array_append_vals(finding->path, &(PathStep){ *node, head.cost }, 1);
}

typedef struct {
	const Tree *tree;
	bool *own;	 // the program's own code
	bool *own_below; // in the node or under it
	uint32_t *heads; // the node at which each one's own cost is gathered
	uint64_t *costs; // scratch: one finding's cost within each node
} Ranker;

static bool is_mostly_blocked(const Node *node)
{
	return node->state_ns[STATE_BLOCKED] >
	       node->state_ns[STATE_RUNNING] + node->state_ns[STATE_RUNNABLE];
}

// Something that starts, does one job and returns, unlike a main loop.
static bool is_operation(const Node *node, const Node *root)
{
	return !node->idle_ns && node_returns(node) &&
	       (double)node_timing(node)->longest_ns[AGGRESSIVE] <
		       MAX_OPERATION_SHARE * (double)node_timing(root)->longest_ns[AGGRESSIVE];
}

static bool is_step_of(const Node *child, const Node *parent)
{
	return (double)child->cost < MOST_OF_COST * (double)parent->cost &&
	       LOOP_STEP_RATIO * node_typical_ns(child) < node_typical_ns(parent) &&
	       node_timing(child)->runs > LOOP_STEP_RATIO * node_timing(parent)->runs &&
	       is_mostly_blocked(child) == is_mostly_blocked(parent);
}

static bool is_wrapper(const Ranker *ranker, const Node *node)
{
	uint64_t borrowed = 0;

	for (uint32_t c = node->first_child; c; c = tree_node(ranker->tree, c)->next_sibling)
		borrowed += ranker->own_below[c] ? 0 : tree_node(ranker->tree, c)->cost;
	return (double)borrowed >= MOST_OF_COST * (double)node->cost;
}

static bool is_small_callee(const Ranker *ranker, const Node *node, const Node *parent,
			    bool operation)
{
	double share = (double)node->cost / (double)MAX(parent->cost, 1);
	return share > 0 && (share < SMALL_CALLEE_SHARE ||
			     (share < SMALL_WRAPPER_SHARE && operation &&
			      is_wrapper(ranker, node) && !is_mostly_blocked(node)));
}

// What is left beside a callee or two that stand out is no finding, however much it adds up to.
static bool is_spread_thin(const Ranker *ranker, const Node *node, bool operation)
{
	uint64_t cost = 0, count = 0, largest[2] = {}, second = 0;

	for (uint32_t c = node->first_child; c; c = tree_node(ranker->tree, c)->next_sibling) {
		const Node *child = tree_node(ranker->tree, c);
		bool is_small = is_small_callee(ranker, child, node, operation);
		if (is_small) {
			cost += child->cost;
			count++;
			second = MAX(second, MIN(largest[true], child->cost));
		}
		largest[is_small] = MAX(largest[is_small], child->cost);
	}
	return count >= MANY_SMALL_CALLEES &&
	       (double)cost >= MOST_OF_COST * (double)(node->cost - node->own_cost) &&
	       largest[false] < STANDS_OUT_FACTOR * largest[true] &&
	       (double)(largest[true] + second) < MOST_OF_COST * (double)cost;
}

// Decides for each child whether it stands alone or is gathered with its parent.
static void split_children(Ranker *ranker, uint32_t index, const uint32_t *outermost,
			   uint32_t *roots, bool *gathered)
{
	const Tree *tree = ranker->tree;
	const Node *node = tree_node(tree, index), *root = tree_node(tree, roots[index]);
	double small = MIN_FINDING_SHARE * (double)tree_node(tree, root->parent)->cost;
	bool operation = ranker->own[index] && is_operation(node, root);
	// The C library starts every thread, and their work has nothing else in common.
	bool is_spread = ranker->own[index] && is_spread_thin(ranker, node, operation);

	for (uint32_t c = node->first_child; c; c = tree_node(tree, c)->next_sibling) {
		const Node *child = tree_node(tree, c);
		roots[c] = roots[index];
		gathered[c] = gathered[index] || !ranker->own_below[c] ||
			      ((double)child->cost < small && (double)node->cost >= small) ||
			      (is_spread && is_small_callee(ranker, child, node, operation)) ||
			      (operation && is_step_of(child, node));
		// Each level of a recursion would otherwise be a finding of its own.
		ranker->heads[c] = gathered[c] ? ranker->heads[index] : outermost[c];
	}
}

static void find_heads(Ranker *ranker)
{
	const Tree *tree = ranker->tree;
	g_autofree uint32_t *outermost = tree_outermost(tree);
	g_autofree uint32_t *roots = g_new0(uint32_t,
					    tree->nodes->len); // each one's outermost frame
	g_autofree bool *gathered = g_new0(bool, tree->nodes->len);

	for (guint i = tree->nodes->len; i-- > 1;) {
		ranker->own_below[i] |= ranker->own[i];
		ranker->own_below[tree_node(tree, i)->parent] |= ranker->own_below[i];
	}
	for (guint i = 1; i < tree->nodes->len; i++) {
		if (tree_node(tree, i)->depth <= 2)
			roots[i] = ranker->heads[i] = i;
		if (tree_node(tree, i)->depth >= 2)
			split_children(ranker, i, outermost, roots, gathered);
	}
}

static void list_callees(const Ranker *ranker, uint32_t index, GArray *callees)
{
	g_array_set_size(callees, 0);
	for (uint32_t c = tree_node(ranker->tree, index)->first_child; c;
	     c = tree_node(ranker->tree, c)->next_sibling)
		if (ranker->costs[c])
			g_array_append_vals(callees, &(PathStep){ c, ranker->costs[c] }, 1);
	g_array_sort(callees, by_cost);
}

// Follows the costliest callee for as long as it costs more than its caller does itself.
static void extend_path(const Ranker *ranker, Finding *finding, uint32_t head)
{
	GArray *callees = finding->callees;

	for (uint32_t at = head;;) {
		list_callees(ranker, at, callees);
		uint64_t own = ranker->heads[at] == head ? tree_node(ranker->tree, at)->own_cost :
							   0;
		if (!callees->len || g_array_index(callees, PathStep, 0).cost <= own)
			return;
		g_array_append_val(finding->path, g_array_index(callees, PathStep, 0));
		at = g_array_index(callees, PathStep, 0).node;
	}
}

// In a stripped program, a named caller says more than a nameless function that only passes on.
static guint prefer_named(const Ranker *ranker, const Finding *finding, guint culprit)
{
	const PathStep *steps = (const PathStep *)finding->path->data;

	for (guint at = culprit; at + 1 < finding->path->len && ranker->own[steps[at].node]; at--) {
		if (!(tree_frame(ranker->tree, steps[at].node)->flags & FRAME_UNNAMED))
			return at;
		if (!at || culprit - at == MAX_NAMELESS_FRAMES ||
		    (double)steps[at + 1].cost < MOST_OF_COST * (double)steps[at].cost)
			break;
	}
	return culprit;
}

static CodeLevel level_of(const Ranker *ranker, uint32_t index)
{
	return ranker->own[index] ? LEVEL_OWN : code_level(tree_frame(ranker->tree, index));
}

// As owners_find_waiter() does.
static guint skip_wait_functions(const Ranker *ranker, const Finding *finding, guint culprit)
{
	const PathStep *steps = (const PathStep *)finding->path->data;
	guint best = culprit;

	for (guint at = culprit + 1; at-- > 0 && level_of(ranker, steps[at].node) ==
							 level_of(ranker, steps[culprit].node);) {
		if (function_names_wait(node_name(ranker->tree, steps[at].node)))
			best = at;
		else if (at == best ||
			 !(tree_frame(ranker->tree, steps[at].node)->flags & FRAME_UNNAMED))
			break;
	}
	return best;
}

// The deepest frame of the program's own code that accounts for the cost. Failing that the
// deepest of a script, the deepest outside the kernel, or the deepest.
static guint find_culprit(const Ranker *ranker, const Finding *finding)
{
	guint culprit = 0;
	CodeLevel best = LEVEL_MARKER;

	for (guint i = 0; i < finding->path->len; i++) {
		const PathStep *step = &g_array_index(finding->path, PathStep, i);
		CodeLevel level = level_of(ranker, step->node);
		if ((double)step->cost >= MOST_OF_COST * (double)finding->cost && level >= best) {
			best = level;
			culprit = i;
		}
	}
	culprit = prefer_named(ranker, finding, culprit);
	return finding->path->len && 2 * finding->cost_by_state[STATE_BLOCKED] > finding->cost ?
		       skip_wait_functions(ranker, finding, culprit) :
		       culprit;
}

// members links the nodes that have this head, in descending order, so children come first.
static void build_finding(Ranker *ranker, Finding *finding, PathStep head, uint32_t last,
			  const uint32_t *members)
{
	const Tree *tree = ranker->tree;
	g_autoptr(GArray) touched = array_new(uint32_t);

	begin_finding(finding, tree, head);
	for (uint32_t member = last; member; member = members[member]) {
		const Node *node = tree_node(tree, member);
		add_own(finding, node);
		finding->variance += node->own_variance;
		for (uint32_t at = member; at != head.node; at = tree_node(tree, at)->parent) {
			if (!ranker->costs[at])
				g_array_append_val(touched, at);
			ranker->costs[at] += node->own_cost;
		}
	}
	extend_path(ranker, finding, head.node);
	finding->culprit = find_culprit(ranker, finding);
	if (finding->path->len)
		list_callees(ranker, g_array_index(finding->path, PathStep, finding->culprit).node,
			     finding->callees);
	g_array_set_size(finding->callees, MIN(finding->callees->len, MAX_CALLEES));
	array_each(const uint32_t, node, touched)
		ranker->costs[*node] = 0;
}

// Lists the findings' heads, each with its cost and that of the queues behind it.
static GArray *list_candidates(const uint64_t *costs, const uint32_t *behind, guint nodes)
{
	g_autofree uint64_t *sums = g_new0(uint64_t, nodes);
	GArray *candidates = array_new(PathStep);

	for (guint i = 1; i < nodes; i++)
		sums[behind[i] ?: i] += costs[i];
	for (guint i = 1; i < nodes; i++)
		if (sums[i])
			g_array_append_vals(candidates, &(PathStep){ i, sums[i] }, 1);
	return candidates;
}

// A queue adds to a finding's cost, but has no say in its path or its wakers.
static void add_queues(const Ranker *ranker, const uint32_t *behind, const uint32_t *ranks,
		       GArray *findings)
{
	for (guint i = 1; i < ranker->tree->nodes->len; i++) {
		const Node *node = tree_node(ranker->tree, i);
		uint32_t rank = ranks[behind[ranker->heads[i]]];
		if (!rank)
			continue;
		Finding *finding = &g_array_index(findings, Finding, rank - 1);
		add_own(finding, node);
		finding->variance += node->own_variance;
		finding->cost += node->own_cost;
		finding->queued += node->own_cost;
	}
}

Ranking *rank_findings(const Tree *tree, size_t limit)
{
	guint nodes = tree->nodes->len;
	g_autofree bool *own = find_own_code(tree);
	g_autofree bool *own_below = g_new0(bool, nodes);
	g_autofree uint32_t *heads = g_new0(uint32_t, nodes);
	g_autofree uint32_t *head_ranks = g_new0(uint32_t, nodes);
	g_autofree uint32_t *last = g_new0(uint32_t, nodes);
	g_autofree uint32_t *members = g_new0(uint32_t, nodes);
	g_autofree uint64_t *costs = g_new0(uint64_t, nodes);
	g_autofree uint64_t *scratch = g_new0(uint64_t, nodes);
	Ranker ranker = { tree, own, own_below, heads, scratch };

	add_nearest_to_own(tree, own);
	find_heads(&ranker);
	for (guint i = 1; i < nodes; i++) {
		if (!tree_node(tree, i)->own_cost)
			continue;
		costs[heads[i]] += tree_node(tree, i)->own_cost;
		members[i] = last[heads[i]];
		last[heads[i]] = i;
	}

	g_autofree uint32_t *behind = find_queues(tree, heads, costs);
	g_autoptr(GArray) candidates = list_candidates(costs, behind, nodes);
	Ranking *ranking = keep_costliest(tree, candidates, limit);
	GArray *findings = ranking->findings;
	for (guint i = 0; i < findings->len; i++) {
		uint32_t head = g_array_index(candidates, PathStep, i).node;
		build_finding(&ranker, &g_array_index(findings, Finding, i),
			      (PathStep){ head, costs[head] }, last[head], members);
		head_ranks[head] = i + 1;
	}
	add_queues(&ranker, behind, head_ranks, findings);
	ranking->node_ranks = g_new0(uint32_t, nodes);
	for (guint i = 1; i < nodes; i++)
		ranking->node_ranks[i] = head_ranks[heads[i]];
	causes_add(ranking);
	return ranking;
}

static void build_path(const Tree *tree, Finding *finding, PathStep leaf, const int64_t *own_ns)
{
	uint64_t most = 0;

	begin_finding(finding, tree, leaf);
	finding->syscall = tree_node(tree, leaf.node)->syscall;
	for (guint i = 0; i < finding->path->len; i++) {
		PathStep *step = &g_array_index(finding->path, PathStep, i);
		const Node *node = tree_node(tree, step->node);
		add_own(finding, node);
		step->cost = MAX(own_ns[step->node], 0);
		if (step->cost >= most) {
			most = step->cost;
			finding->culprit = i;
		}
	}
}

Ranking *rank_paths(const Tree *tree, int estimate, const double *usual_ns, size_t limit)
{
	g_autofree int64_t *costs = g_new0(int64_t, tree->nodes->len);
	g_autofree int64_t *own_ns = g_new0(int64_t, tree->nodes->len);
	g_autoptr(GArray) candidates = array_new(PathStep);

	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		own_ns[i] = (int64_t)node_shown_latency(node, estimate) -
			    (usual_ns ? (int64_t)usual_ns[i] : 0);
		costs[i] = costs[node->parent] + own_ns[i];
		if (!node->first_child && node->depth > 1 && node->idle_ns <= node->cost &&
		    costs[i] > 0)
			g_array_append_vals(candidates, &(PathStep){ i, costs[i] }, 1);
	}

	Ranking *ranking = keep_costliest(tree, candidates, limit);
	GArray *findings = ranking->findings;
	for (guint i = 0; i < findings->len; i++)
		build_path(tree, &g_array_index(findings, Finding, i),
			   g_array_index(candidates, PathStep, i), own_ns);
	return ranking;
}
