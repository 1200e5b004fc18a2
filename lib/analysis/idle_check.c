#include "analysis/idle_check.h"

#include "analysis/owner.h"
#include "base/text.h"
#include "classify/join.h"

// The function around a thread's only wait seems never to return, so many runs mean that the thread
// also waits outside it.
#define LEAST_RUNS 10
// Of its process's running time, beside the callee that waits. Fetching the next job takes less.
#define LEAST_WORK 0.2
// A timer's thread also runs for moments, and waits for a CPU to do so.
#define NEARLY_ALL 0.98

static bool returns_often(const Node *node)
{
	return node->runs - node->cut_runs >= LEAST_RUNS &&
	       2 * node->cut_ns < node->latency_ns[AGGRESSIVE];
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

HiddenStall hidden_stall_find(const Tree *tree, bool has_children)
{
	g_autofree bool *own = find_own_code(tree);
	g_autofree uint32_t *syscalls = list_syscalls(tree);
	g_autofree uint64_t *sums = g_new0(uint64_t, tree->nodes->len);
	HiddenStall worst = {};

	for (guint i = 1; i < tree->nodes->len; i++) {
		const char *syscall = dict_string(tree->profile->dict, syscalls[i]);
		if (!tree_node(tree, i)->own_idle_ns)
			continue;
		bool is_for_child = !has_children && text_matches_glob("wait4 waitid", syscall);
		if (!is_for_child &&
		    !text_matches_glob("poll ppoll select pselect6 futex", syscall))
			continue;
		// A child's work stands for the caller's.
		uint32_t operation = find_operation(tree, own, i, is_for_child ? 0 : LEAST_WORK);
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

bool threads_only_wait(const Tree *tree, const uint32_t *ranks, uint32_t rank)
{
	const Profile *profile = tree->profile;
	const Sample *samples = (const Sample *)profile->samples->data;
	g_autofree bool *is_there = g_new0(bool, profile->dict->threads.count);
	double waiting_ns = 0, all_ns = 0;

	for (guint i = 0; i < profile->samples->len; i++) {
		if (ranks[tree->sample_nodes[i]] != rank || !tree->sample_costs[i])
			continue;
		is_there[samples[i].thread] = true;
		if (samples[i].kind == SAMPLE_BLOCKED &&
		    !(samples[i].flags & SAMPLE_UNINTERRUPTIBLE))
			waiting_ns += (double)samples[i].weight;
	}
	array_each(const Sample, sample, profile->samples)
		if (is_there[sample->thread] && metric_counts(METRIC_WALL, sample))
			all_ns += (double)sample->weight;
	return waiting_ns > NEARLY_ALL * all_ns;
}
