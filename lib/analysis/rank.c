#include "analysis/rank.h"

#include "analysis/owner.h"
#include "analysis/queues.h"

// A callee under this share of its process is no finding by itself.
#define SMALL_SHARE 0.02
// Nor is it if it is one of MANY small ones that together hold MOST of their caller. Small is under
// SLIVER of the caller, or under THIN for an operation's that only hands its work to a library.
#define SLIVER 0.1
#define THIN 0.5
#define MANY 5
// Holding this much of a cost is accounting for it.
#define MOST (2.0 / 3)
// Callees whose runs are this much shorter and more frequent than their caller's are the steps of
// its loop.
#define STEP_RATIO 4
#define MAX_CALLEES 3
#define MAX_NAMELESS 2

static void clear_finding(void *item)
{
	Finding *finding = item;

	g_clear_pointer(&finding->path, g_array_unref);
	g_clear_pointer(&finding->callees, g_array_unref);
}

static int by_cost(const void *left, const void *right)
{
	const Step *a = left, *b = right;
	return COMPARE(b->cost, a->cost) ?: COMPARE(a->node, b->node);
}

// Sorts candidates (Step), keeps the best, and returns as many empty findings.
static GArray *shortlist(GArray *candidates, size_t limit, size_t *count)
{
	GArray *findings = array_new(Finding);

	*count = candidates->len;
	g_array_sort(candidates, by_cost);
	g_array_set_size(candidates, MIN(candidates->len, limit));
	g_array_set_clear_func(findings, clear_finding);
	return g_array_set_size(findings, candidates->len);
}

static void add_own(Finding *finding, const Node *node)
{
	finding->samples += node->own_samples;
	for (int state = 0; state < STATE_COUNT; state++)
		finding->cost_by_state[state] += node->own_cost_by_state[state];
}

static void begin_finding(Finding *finding, const Tree *tree, Step head)
{
	g_autoptr(GArray) path = array_new(uint32_t);

	finding->process = tree_node(tree, head.node)->process;
	finding->cost = head.cost;
	finding->path = array_new(Step);
	finding->callees = array_new(Step);
	tree_path(tree, head.node, path);
	array_each(const uint32_t, node, path)
		g_array_append_vals(finding->path, &(Step){ *node, head.cost }, 1);
}

typedef struct {
	const Tree *tree;
	bool *own;	 // the program's own code
	bool *own_below; // in the node or under it
	uint32_t *heads; // the node at which each one's own cost is gathered
	uint64_t *costs; // scratch: one finding's cost within each node
} Ranking;

static bool is_mostly_blocked(const Node *node)
{
	return node->state_ns[STATE_BLOCKED] >
	       node->state_ns[STATE_RUNNING] + node->state_ns[STATE_RUNNABLE];
}

// Something that starts, does one job and returns, unlike a main loop.
static bool is_operation(const Node *node, const Node *root)
{
	return !node->idle_ns && 2 * node->cut_ns < node->latency_ns[AGGRESSIVE] &&
	       2 * node->longest_ns[AGGRESSIVE] < root->longest_ns[AGGRESSIVE];
}

static bool is_step_of(const Node *child, const Node *parent)
{
	return (double)child->cost < MOST * (double)parent->cost &&
	       STEP_RATIO * node_typical_ns(child) < node_typical_ns(parent) &&
	       child->runs > STEP_RATIO * parent->runs &&
	       is_mostly_blocked(child) == is_mostly_blocked(parent);
}

static bool is_wrapper(const Ranking *ranking, const Node *node)
{
	uint64_t borrowed = 0;

	for (uint32_t c = node->first_child; c; c = tree_node(ranking->tree, c)->next_sibling)
		borrowed += ranking->own_below[c] ? 0 : tree_node(ranking->tree, c)->cost;
	return (double)borrowed >= MOST * (double)node->cost;
}

static bool is_sliver(const Ranking *ranking, const Node *node, const Node *parent, bool operation)
{
	double share = (double)node->cost / (double)MAX(parent->cost, 1);
	return share > 0 &&
	       (share < SLIVER || (share < THIN && operation && is_wrapper(ranking, node) &&
				   !is_mostly_blocked(node)));
}

// What is left beside a callee or two that stand out is no finding, however much it adds up to.
static bool is_spread_thin(const Ranking *ranking, const Node *node, bool operation)
{
	uint64_t cost = 0, count = 0, largest[2] = {}, second = 0;

	for (uint32_t c = node->first_child; c; c = tree_node(ranking->tree, c)->next_sibling) {
		const Node *child = tree_node(ranking->tree, c);
		bool is_small = is_sliver(ranking, child, node, operation);
		if (is_small) {
			cost += child->cost;
			count++;
			second = MAX(second, MIN(largest[true], child->cost));
		}
		largest[is_small] = MAX(largest[is_small], child->cost);
	}
	return count >= MANY && (double)cost >= MOST * (double)(node->cost - node->own_cost) &&
	       largest[false] < 2 * largest[true] &&
	       (double)(largest[true] + second) < MOST * (double)cost;
}

// Decides for each child whether it stands alone or is gathered with its parent.
static void split_children(Ranking *ranking, uint32_t index, const uint32_t *outermost,
			   uint32_t *roots, bool *gathered)
{
	const Tree *tree = ranking->tree;
	const Node *node = tree_node(tree, index), *root = tree_node(tree, roots[index]);
	double small = SMALL_SHARE * (double)tree_node(tree, root->parent)->cost;
	bool operation = ranking->own[index] && is_operation(node, root);
	// The C library starts every thread, and their work has nothing else in common.
	bool is_spread = ranking->own[index] && is_spread_thin(ranking, node, operation);

	for (uint32_t c = node->first_child; c; c = tree_node(tree, c)->next_sibling) {
		const Node *child = tree_node(tree, c);
		roots[c] = roots[index];
		gathered[c] = gathered[index] || !ranking->own_below[c] ||
			      ((double)child->cost < small && (double)node->cost >= small) ||
			      (is_spread && is_sliver(ranking, child, node, operation)) ||
			      (operation && is_step_of(child, node));
		// Each level of a recursion would otherwise be a finding of its own.
		ranking->heads[c] = gathered[c] ? ranking->heads[index] : outermost[c];
	}
}

static void find_heads(Ranking *ranking)
{
	const Tree *tree = ranking->tree;
	g_autofree uint32_t *outermost = tree_outermost(tree);
	g_autofree uint32_t *roots = g_new0(uint32_t,
					    tree->nodes->len); // each one's outermost frame
	g_autofree bool *gathered = g_new0(bool, tree->nodes->len);

	for (guint i = tree->nodes->len; i-- > 1;) {
		ranking->own_below[i] |= ranking->own[i];
		ranking->own_below[tree_node(tree, i)->parent] |= ranking->own_below[i];
	}
	for (guint i = 1; i < tree->nodes->len; i++) {
		if (tree_node(tree, i)->depth <= 2)
			roots[i] = ranking->heads[i] = i;
		if (tree_node(tree, i)->depth >= 2)
			split_children(ranking, i, outermost, roots, gathered);
	}
}

static void list_callees(const Ranking *ranking, uint32_t index, GArray *callees)
{
	g_array_set_size(callees, 0);
	for (uint32_t c = tree_node(ranking->tree, index)->first_child; c;
	     c = tree_node(ranking->tree, c)->next_sibling)
		if (ranking->costs[c])
			g_array_append_vals(callees, &(Step){ c, ranking->costs[c] }, 1);
	g_array_sort(callees, by_cost);
}

// Follows the costliest callee for as long as it costs more than its caller does itself.
static void extend_path(const Ranking *ranking, Finding *finding, uint32_t head)
{
	GArray *callees = finding->callees;

	for (uint32_t at = head;;) {
		list_callees(ranking, at, callees);
		uint64_t own = ranking->heads[at] == head ? tree_node(ranking->tree, at)->own_cost :
							    0;
		if (!callees->len || g_array_index(callees, Step, 0).cost <= own)
			return;
		g_array_append_val(finding->path, g_array_index(callees, Step, 0));
		at = g_array_index(callees, Step, 0).node;
	}
}

// In a stripped program, a named caller says more than a nameless function that only passes on.
static guint prefer_named(const Ranking *ranking, const Finding *finding, guint culprit)
{
	const Step *steps = (const Step *)finding->path->data;

	for (guint at = culprit; at + 1 < finding->path->len && ranking->own[steps[at].node];
	     at--) {
		if (!(tree_frame(ranking->tree, steps[at].node)->flags & FRAME_UNNAMED))
			return at;
		if (!at || culprit - at == MAX_NAMELESS ||
		    (double)steps[at + 1].cost < MOST * (double)steps[at].cost)
			break;
	}
	return culprit;
}

static Layer merit_of(const Ranking *ranking, uint32_t index)
{
	return ranking->own[index] ? LAYER_OWN : layer_of(tree_frame(ranking->tree, index));
}

// The deepest frame of the program's own code that accounts for the cost. Failing that the
// deepest of a script, the deepest outside the kernel, or the deepest.
static guint find_culprit(const Ranking *ranking, const Finding *finding)
{
	guint culprit = 0;
	Layer best = LAYER_MARKER;

	for (guint i = 0; i < finding->path->len; i++) {
		const Step *step = &g_array_index(finding->path, Step, i);
		Layer merit = merit_of(ranking, step->node);
		if ((double)step->cost >= MOST * (double)finding->cost && merit >= best) {
			best = merit;
			culprit = i;
		}
	}
	return prefer_named(ranking, finding, culprit);
}

// members links the nodes that have this head, in descending order, so children come first.
static void build_finding(Ranking *ranking, Finding *finding, Step head, uint32_t last,
			  const uint32_t *members)
{
	const Tree *tree = ranking->tree;
	g_autoptr(GArray) touched = array_new(uint32_t);

	begin_finding(finding, tree, head);
	for (uint32_t member = last; member; member = members[member]) {
		const Node *node = tree_node(tree, member);
		add_own(finding, node);
		finding->variance += node->own_variance;
		for (uint32_t at = member; at != head.node; at = tree_node(tree, at)->parent) {
			if (!ranking->costs[at])
				g_array_append_val(touched, at);
			ranking->costs[at] += node->own_cost;
		}
	}
	extend_path(ranking, finding, head.node);
	finding->culprit = find_culprit(ranking, finding);
	if (finding->path->len)
		list_callees(ranking, g_array_index(finding->path, Step, finding->culprit).node,
			     finding->callees);
	g_array_set_size(finding->callees, MIN(finding->callees->len, MAX_CALLEES));
	array_each(const uint32_t, node, touched)
		ranking->costs[*node] = 0;
}

// Lists the findings' heads, each with its cost and that of the queues behind it.
static GArray *list_candidates(const uint64_t *costs, const uint32_t *behind, guint nodes)
{
	g_autofree uint64_t *sums = g_new0(uint64_t, nodes);
	GArray *candidates = array_new(Step);

	for (guint i = 1; i < nodes; i++)
		sums[behind[i] ?: i] += costs[i];
	for (guint i = 1; i < nodes; i++)
		if (sums[i])
			g_array_append_vals(candidates, &(Step){ i, sums[i] }, 1);
	return candidates;
}

// A queue adds to a finding's cost, but has no say in its path or its wakers.
static void add_queues(const Ranking *ranking, const uint32_t *behind, const uint32_t *ranks,
		       GArray *findings)
{
	for (guint i = 1; i < ranking->tree->nodes->len; i++) {
		const Node *node = tree_node(ranking->tree, i);
		uint32_t rank = ranks[behind[ranking->heads[i]]];
		if (!rank)
			continue;
		Finding *finding = &g_array_index(findings, Finding, rank - 1);
		add_own(finding, node);
		finding->variance += node->own_variance;
		finding->cost += node->own_cost;
		finding->queued += node->own_cost;
	}
}

GArray *rank_findings(const Tree *tree, size_t limit, size_t *count, uint32_t *ranks)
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
	Ranking ranking = { tree, own, own_below, heads, scratch };

	add_stand_ins(tree, own);
	find_heads(&ranking);
	for (guint i = 1; i < nodes; i++) {
		if (!tree_node(tree, i)->own_cost)
			continue;
		costs[heads[i]] += tree_node(tree, i)->own_cost;
		members[i] = last[heads[i]];
		last[heads[i]] = i;
	}

	g_autofree uint32_t *behind = find_queues(tree, heads, costs);
	g_autoptr(GArray) candidates = list_candidates(costs, behind, nodes);
	GArray *findings = shortlist(candidates, limit, count);
	for (guint i = 0; i < findings->len; i++) {
		uint32_t head = g_array_index(candidates, Step, i).node;
		build_finding(&ranking, &g_array_index(findings, Finding, i),
			      (Step){ head, costs[head] }, last[head], members);
		head_ranks[head] = i + 1;
	}
	add_queues(&ranking, behind, head_ranks, findings);
	for (guint i = 1; ranks && i < nodes; i++)
		ranks[i] = head_ranks[heads[i]];
	return findings;
}

uint64_t shown_latency(const Node *node, int estimate)
{
	return node->own_latency_ns[estimate] -
	       MIN(node->own_latency_ns[estimate], node->own_idle_ns);
}

static void build_path(const Tree *tree, Finding *finding, Step leaf, const int64_t *own_ns)
{
	uint64_t most = 0;

	begin_finding(finding, tree, leaf);
	for (guint i = 0; i < finding->path->len; i++) {
		Step *step = &g_array_index(finding->path, Step, i);
		const Node *node = tree_node(tree, step->node);
		add_own(finding, node);
		step->cost = MAX(own_ns[step->node], 0);
		if (step->cost >= most) {
			most = step->cost;
			finding->culprit = i;
		}
	}
}

GArray *rank_paths(const Tree *tree, int estimate, const double *usual_ns, size_t limit,
		   size_t *count)
{
	g_autofree int64_t *costs = g_new0(int64_t, tree->nodes->len);
	g_autofree int64_t *own_ns = g_new0(int64_t, tree->nodes->len);
	g_autoptr(GArray) candidates = array_new(Step);

	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		own_ns[i] = (int64_t)shown_latency(node, estimate) -
			    (usual_ns ? (int64_t)usual_ns[i] : 0);
		costs[i] = costs[node->parent] + own_ns[i];
		if (!node->first_child && node->depth > 1 && node->idle_ns <= node->cost &&
		    costs[i] > 0)
			g_array_append_vals(candidates, &(Step){ i, costs[i] }, 1);
	}

	GArray *findings = shortlist(candidates, limit, count);
	for (guint i = 0; i < findings->len; i++)
		build_path(tree, &g_array_index(findings, Finding, i),
			   g_array_index(candidates, Step, i), own_ns);
	return findings;
}
