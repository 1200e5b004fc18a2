#include "analysis/idle_check.h"

#include "analysis/own_nodes.h"
#include "analysis/thresholds.h"
#include "classify/idle.h"
#include "classify/join.h"

static bool returns_often(const Node *node)
{
	return node->runs - node->cut_runs >= MIN_OPERATION_RUNS && node_returns(node);
}

// The deepest one around the node, or 0.
static uint32_t find_operation(const Tree *tree, const bool *own, uint32_t index, double least_work)
{
	const Node *process = tree_node(tree, index);

	while (process->depth > 1)
		process = tree_node(tree, process->parent);
	double least_ns = least_work * (double)process->state_ns[STATE_RUNNING];
	for (const Node *callee = tree_node(tree, index); callee->depth > 2;) {
		const Node *node = tree_node(tree, callee->parent);
		uint64_t work_ns = node->state_ns[STATE_RUNNING] - callee->state_ns[STATE_RUNNING];
		if (own[callee->parent] && returns_often(node) && (double)work_ns >= least_ns)
			return callee->parent;
		callee = node;
	}
	return 0;
}

// For each node, the syscall of its hidden waits.
static uint32_t *list_syscalls(const Tree *tree)
{
	const GArray *samples = tree->profile->samples;
	uint32_t *syscalls = g_new0(uint32_t, tree->nodes->len);

	for (guint i = 0; i < samples->len; i++) {
		const Sample *sample = &g_array_index(samples, Sample, i);
		if (sample->flags & SAMPLE_IDLE && !sample_is_join(tree->profile->dict, sample))
			syscalls[tree->sample_nodes[i]] = sample->syscall;
	}
	return syscalls;
}

// Waits for children count only if those are not in the tree.
static HiddenStall find_longest(const Tree *tree, bool has_children)
{
	g_autofree bool *own = find_own_code(tree);
	g_autofree uint32_t *syscalls = list_syscalls(tree);
	g_autofree uint64_t *sums = g_new0(uint64_t, tree->nodes->len);
	HiddenStall worst = {};

	for (guint i = 1; i < tree->nodes->len; i++) {
		const char *syscall = dict_string(tree->profile->dict, syscalls[i]);
		if (!tree_node(tree, i)->own_idle_ns)
			continue;
		bool is_for_child = !has_children && syscall_awaits_child(syscall);
		if (!is_for_child && !syscall_may_await_answer(syscall))
			continue;
		// A child's work stands for the caller's.
		uint32_t operation = find_operation(tree, own, i,
						    is_for_child ? 0 : MIN_OPERATION_WORK);
		uint32_t waiter = i;
		if (!operation)
			continue;
		while (!own[waiter])
			waiter = tree_node(tree, waiter)->parent;
		sums[waiter] += tree_node(tree, i)->own_idle_ns;
		if (sums[waiter] > worst.ns)
			worst = (HiddenStall){ waiter, operation, syscalls[i], sums[waiter] };
	}
	return worst;
}

HiddenStall hidden_stall_find(const Tree *tree, const Query *query)
{
	const Node *root = tree_node(tree, 0);
	double least_ns = MIN_HIDDEN_SHARE * (double)root->cost;

	if (!metric_counts(query->metric, &(Sample){ .kind = SAMPLE_BLOCKED }) ||
	    (double)root->idle_ns <= least_ns)
		return (HiddenStall){};
	bool has_children = selector_is_empty(query->selector) && (!query->pid || query->children);
	HiddenStall stall = find_longest(tree, has_children);
	return (double)stall.ns > least_ns ? stall : (HiddenStall){};
}

// A recording of one command has no selection either, but it has no kernel threads.
static bool is_whole_host(const Profile *profile, const Query *query)
{
	if (!selector_is_empty(query->selector) || query->pid)
		return false;
	array_each(const Sample, sample, profile->samples)
		if (thread_is_kernels_own(dict_thread(profile->dict, sample->thread)))
			return true;
	return false;
}

bool first_finding_only_waits(const Ranking *ranking, const Query *query)
{
	const Profile *profile = ranking->tree->profile;
	const Sample *samples = (const Sample *)profile->samples->data;
	const Finding *first = ranking_get(ranking, 1);
	double waiting_ns = 0, all_ns = 0;

	if (query->metric != METRIC_WALL || query->idle || !first || !first->syscall ||
	    !is_whole_host(profile, query))
		return false;
	g_autofree bool *is_there = g_new0(bool, profile->dict->threads.count);
	for (guint i = 0; i < profile->samples->len; i++) {
		if (ranking_finding_of(ranking, i) != first)
			continue;
		is_there[samples[i].thread] = true;
		if (sample_may_be_idle(&samples[i]))
			waiting_ns += (double)samples[i].weight;
	}
	array_each(const Sample, sample, profile->samples)
		if (is_there[sample->thread] && metric_counts(METRIC_WALL, sample))
			all_ns += (double)sample->weight;
	return waiting_ns > ONLY_WAITS_SHARE * all_ns;
}
