#include "analysis/finding.h"

#include "analysis/thresholds.h"

#include <math.h>

static void clear_finding(void *item)
{
	Finding *finding = item;

	g_clear_pointer(&finding->path, g_array_unref);
	g_clear_pointer(&finding->callees, g_array_unref);
	g_clear_pointer(&finding->causes.wakers, g_array_unref);
	g_clear_pointer(&finding->causes.rivals, g_array_unref);
	g_clear_pointer(&finding->chain, chain_free);
	g_clear_pointer(&finding->joined, g_array_unref);
	g_clear_pointer(&finding->slow_runs, g_array_unref);
}

GArray *findings_new(void)
{
	GArray *findings = array_new(Finding);

	g_array_set_clear_func(findings, clear_finding);
	return findings;
}

Ranking *ranking_new(const Tree *tree)
{
	return g_memdup2(&(Ranking){ tree, findings_new(), findings_new(), findings_new() },
			 sizeof(Ranking));
}

void ranking_free(Ranking *ranking)
{
	g_array_unref(ranking->findings);
	g_array_unref(ranking->unclear);
	g_array_unref(ranking->omitted);
	g_free(ranking->node_ranks);
	g_free(ranking);
}

Finding *ranking_finding_of(const Ranking *ranking, guint sample)
{
	const Tree *tree = ranking->tree;

	return tree->sample_costs[sample] ?
		       ranking_get(ranking, ranking->node_ranks[tree->sample_nodes[sample]]) :
		       NULL;
}

uint64_t finding_error(const Finding *finding)
{
	return (uint64_t)(ERROR_DEVIATIONS * sqrt(finding->variance));
}

static uint32_t node_at(const Finding *finding, guint step)
{
	return step < finding->path->len ? g_array_index(finding->path, PathStep, step).node : 0;
}

uint32_t finding_leaf(const Finding *finding)
{
	return node_at(finding, finding->path->len - 1);
}

uint32_t finding_cause_node(const Tree *tree, const Finding *finding)
{
	if (!finding->chain)
		return 0;
	const Hop *end = chain_end(finding->chain);
	uint32_t process =
		dict_thread(tree->profile->dict, end->sample->thread)->labels[LABEL_COMM];

	return finding->chain->is_unseen ? 0 : tree_find(tree, process, end->own);
}

uint32_t finding_frame(const Tree *tree, const Finding *finding, guint step)
{
	const Node *node = tree_node(tree, node_at(finding, step));
	uint32_t next = node_at(finding, step + 1);

	return (next ? tree_node(tree, next)->call_frame : node->own_frame) ?: node->frame;
}

const char *finding_culprit_name(const Tree *tree, const Finding *finding)
{
	uint32_t node = node_at(finding, finding->culprit);

	return node ? dict_string(tree->profile->dict, tree_frame(tree, node)->function) :
		      NO_SINGLE_FUNCTION;
}

// Only a whole native function can be probed: for an inlined culprit, the one that holds it.
const Frame *finding_zoom_frame(const Tree *tree, const Finding *finding)
{
	guint step = finding->culprit;

	while (step && tree_frame(tree, node_at(finding, step))->flags & FRAME_INLINED)
		step--;
	const Frame *frame = tree_frame(tree, node_at(finding, step));
	return frame->module && !(frame->flags & (FRAME_KERNEL | FRAME_MARKER | FRAME_MANAGED)) ?
		       frame :
		       NULL;
}
