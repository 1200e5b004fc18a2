// The tree, and its flat form in `top`.
#include "report/json/builders.h"

#include "analysis/tree_views.h"

// A bottom-up tree has no distributions, nor has a process.
static json_t *percentile_json(const Tree *tree, const Node *node, double share)
{
	if (!tree->run_lengths || !node_timing(node)->runs)
		return json_null();
	return json_estimates((uint64_t[]){ node_percentile(tree, node, CONSERVATIVE, share),
					    node_percentile(tree, node, AGGRESSIVE, share) });
}

void json_set_node(json_t *object, const Tree *tree, const Node *node)
{
	static const char *const keys[] = { "runs", "cut_runs", "total_ns", "own_ns",
					    "longest_ns" };
	const Timing *timing = node_timing(node);

	json_set_states(object, node->state_ns);
	json_object_set_new(object, "runs", json_count(timing->runs));
	json_object_set_new(object, "cut_runs", json_count(timing->cut_runs));
	json_object_set_new(object, "whole_runs", json_count(timing->whole_runs));
	json_object_set_new(object, "whole_ns", json_estimates(timing->whole_ns));
	json_object_set_new(object, "may_join_calls", json_boolean(node_may_join_calls(node)));
	json_object_set_new(object, "total_ns", json_estimates(timing->latency_ns));
	json_object_set_new(object, "own_ns", json_estimates(timing->own_latency_ns));
	json_object_set_new(object, "longest_ns", json_estimates(timing->longest_ns));
	json_object_set_new(object, "p50_ns", percentile_json(tree, node, 0.5));
	json_object_set_new(object, "p90_ns", percentile_json(tree, node, 0.9));
	json_object_set_new(object, "p99_ns", percentile_json(tree, node, 0.99));
	// A rollup keeps no runs for minor functions.
	for (size_t i = 0; !timing->runs && node->depth > 1 && i < G_N_ELEMENTS(keys); i++)
		json_object_set_new(object, keys[i], json_null());
}

static json_t *node_json(const Tree *tree, uint32_t index)
{
	const Node *node = tree_node(tree, index);
	json_t *json = json_pack("{so so so ss}", "id", json_count(index), "parent_id",
				 json_id(node->parent), "depth", json_count(node->depth - 1),
				 "process", dict_string(tree->profile->dict, node->process));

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
void tree_build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Tree) top_down = tree_new(profile, query->metric, query->idle);
	g_autoptr(Tree) bottom_up = query->bottom_up ? tree_invert(top_down) : NULL;
	Tree *tree = bottom_up ?: top_down;
	size_t omitted = tree_prune(tree, limit);
	json_t *nodes = json_array();

	for (uint32_t at = tree_next(tree, 0); at; at = tree_next(tree, at))
		json_array_append_new(nodes, node_json(tree, at));
	json_object_set_new(report, "bottom_up", json_boolean(query->bottom_up));
	json_set_rows(report, "nodes", nodes, json_array_size(nodes) + omitted);
}

void top_build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Tree) tree = tree_new(profile, query->metric, query->idle);
	g_autoptr(GArray) rows = tree_functions(tree);
	json_t *functions = json_array();

	for (size_t i = 0; i < MIN(rows->len, limit); i++) {
		const FunctionCost *row = &g_array_index(rows, FunctionCost, i);
		json_t *function = json_frame(profile->dict, row->frame);
		json_object_set_new(function, "own", json_count(row->own));
		json_object_set_new(function, "total", json_count(row->total));
		json_set_states(function, row->own_by_state);
		json_array_append_new(functions, function);
	}
	json_set_rows(report, "functions", functions, rows->len);
	if (query->lines)
		lines_add(report, tree, profile, query, limit);
}
