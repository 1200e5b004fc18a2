// The calling-context tree: a node for each path of functions, with its cost and its latency.
#pragma once
#include "analysis/histogram.h"
#include "analysis/thresholds.h"
#include "model/query.h"

// What a node's runs add up to. Apart from it, since a file of sums has none for its million nodes.
typedef struct {
	uint64_t runs, cut_runs;
	uint64_t latency_ns[ESTIMATES], own_latency_ns[ESTIMATES];
	uint64_t longest_ns[ESTIMATES];
	uint64_t cut_ns;			  // the part of the latency that is in cut runs
	uint64_t whole_runs, whole_ns[ESTIMATES]; // those that were seen from start to end
	uint64_t joined_ns;  // the part of the latency that is in runs which may be several calls
	uint64_t partial_ns; // apart from that, the same for those that lack an end
	uint64_t longest_partial_ns, longest_call_ns; // of those, and of the runs that are one call
	double squared_latency;			      // aggressive, summed over runs
	uint32_t lengths; // in Tree.run_lengths; 0 while it has one run at most
} Timing;

// Node 0 is the root, its children are processes by name, and below those come functions.
// A parent's index is below its children's.
typedef struct {
	uint32_t parent, first_child, next_sibling;
	uint32_t depth;	     // 1 for a process
	uint32_t process;    // its name
	uint32_t stack;	     // one of those that lead here
	uint32_t frame;	     // of this function, at the line that costs most
	uint32_t own_frame;  // at the line that costs most itself, or 0
	uint32_t call_frame; // the parent's, at the line that calls this most
	uint32_t syscall;    // that of its own heaviest sample

	// In the metric's unit, without hidden idle waits.
	uint64_t cost, own_cost;
	uint64_t own_cost_by_state[STATE_COUNT];
	uint64_t own_samples;
	double own_variance;	 // of own_cost, from sampling
	double own_run_variance; // what varies besides from one run to the next

	uint64_t state_ns[STATE_COUNT]; // whatever the metric, without hidden idle waits
	uint64_t idle_ns, own_idle_ns;	// hidden

	Timing *timing; // NULL while it has no runs; read it with node_timing()
} Node;

// The lengths of a node's runs, in units that let the buckets reach to hours.
#define LENGTH_UNIT_NS 128
typedef struct {
	Histogram by[ESTIMATES];
} RunLengths;

typedef struct {
	const Profile *profile;
	GArray *nodes;
	uint32_t *sample_nodes; // each sample's leaf
	uint32_t *run_nodes;	// each stored run's
	uint64_t *sample_costs; // what each sample adds to its leaf
	GArray *run_lengths;
	bool has_tasks;	  // beside the threads' wall-clock time
	uint64_t task_ns; // their part of its cost, as it was built
} Tree;

// Borrows profile, whose idle waits must have been marked.
Tree *tree_new(const Profile *profile, Metric metric, bool show_idle);
// The threads' wall-clock time and the tasks' delays.
Tree *tree_with_tasks(const Profile *profile);
// One of those two, as the query asks.
Tree *tree_to_rank(const Profile *profile, const Query *query);
// The same nodes, but each sample costs what is given. Takes costs.
Tree *tree_with_costs(const Profile *profile, bool show_idle, uint64_t *costs);
// Only the nodes and their wall-clock costs, in much less memory: no runs, and any line for each.
Tree *tree_new_bare(const Profile *profile);
void tree_free(Tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

static inline Node *tree_node(const Tree *tree, uint32_t index)
{
	return &g_array_index(tree->nodes, Node, index);
}

static inline const Frame *tree_frame(const Tree *tree, uint32_t index)
{
	return dict_frame(tree->profile->dict, tree_node(tree, index)->frame);
}

static inline const Timing *node_timing(const Node *node)
{
	static const Timing none;

	return node->timing ?: &none;
}

static inline Timing *node_own_timing(Node *node)
{
	return node->timing = node->timing ?: g_new0(Timing, 1);
}

// Depth first, from 0 until it gives 0 again.
static inline uint32_t tree_next(const Tree *tree, uint32_t at)
{
	uint32_t next = tree_node(tree, at)->first_child;

	for (; !next && at; at = tree_node(tree, at)->parent)
		next = tree_node(tree, at)->next_sibling;
	return next;
}

void node_scale_own(Node *node, double factor);
// After own costs have been changed.
void tree_add_up_costs(Tree *tree);

// Adds runs of these lengths to a node's figures.
void tree_add_runs(Tree *tree, uint32_t index, const uint64_t ns[ESTIMATES], uint64_t count);
uint64_t node_percentile(const Tree *tree, const Node *node, int estimate, double share);

// Equal for nodes of one function, or of one process: its number among keys, whose items are two
// words.
uint32_t node_function(const Tree *tree, uint32_t index, Intern *keys);
// The name of that function or process, never empty. Borrowed.
const char *node_name(const Tree *tree, uint32_t index);

// For each node, the outermost one on its path that has the same function: itself, unless it is
// a recursive call. Caller frees.
uint32_t *tree_outermost(const Tree *tree);

// The node of that stack in the process of that name, or 0.
uint32_t tree_find(const Tree *tree, uint32_t process, uint32_t stack);

// Replaces the contents of path (uint32_t) with the functions' nodes from the outermost to index.
void tree_path(const Tree *tree, uint32_t index, GArray *path);

// A node's own latency, without hidden idle waits.
static inline uint64_t node_shown_latency(const Node *node, int estimate)
{
	uint64_t ns = node_timing(node)->own_latency_ns[estimate];

	return ns - MIN(ns, node->own_idle_ns);
}

static inline bool node_returns(const Node *node)
{
	const Timing *timing = node_timing(node);

	return (double)timing->cut_ns < MAX_CUT_SHARE * (double)timing->latency_ns[AGGRESSIVE];
}

// Nor is a run that waits for work one call's latency. One that lacks an end may be a loop's,
// unless single calls take as long.
static inline bool node_may_join_calls(const Node *node)
{
	const Timing *timing = node_timing(node);
	bool fits = MOST_OF_COST * (double)timing->longest_partial_ns <=
		    (double)timing->longest_call_ns;

	return (double)(timing->joined_ns + (fits ? 0 : timing->partial_ns)) >
	       MAX_JOINED_SHARE * (double)timing->latency_ns[AGGRESSIVE];
}

// The length of the run that a random moment of the node's time falls in.
static inline double node_typical_ns(const Node *node)
{
	const Timing *timing = node_timing(node);

	return timing->squared_latency / (double)MAX(timing->latency_ns[AGGRESSIVE], 1);
}
