// SelectMergeStacktraces and Diff.
#include "grafana/graphs.h"

#include "formats/flamegraph.h"
#include "grafana/selection.h"
#include "grafana/stack_filter.h"

#include <inttypes.h>
#include <string.h>

#define USUAL_NODES 8192
// A long window can hold any number of stacks. Past this many nodes, the narrowest three quarters
// are merged away before the rest is read.
#define MAX_WORKING_NODES (1 << 20)

bool nodes_to_keep(int64_t asked, size_t usual, size_t *count, GError **err)
{
	*count = asked < 0 ? MAX_NODES : (size_t)asked ?: usual;
	return asked <= MAX_NODES ||
	       fail(err, ERROR_USAGE, "max nodes is %" PRId64 ", and the limit is %d; lower it",
		    asked, MAX_NODES);
}

bool refuse_ids(size_t count, GError **err)
{
	return !count ||
	       fail(err, ERROR_UNIMPLEMENTED,
		    "dwell has no ids of profiles, traces or spans; select by labels and time");
}

bool check_graph_request(const Querier__V1__GraphRequest *request, GError **err)
{
	if ((unsigned)request->format > GRAPH_FORMAT(PPROF))
		return fail(err, ERROR_UNIMPLEMENTED,
			    "format: dwell gives flame graphs, trees, dot and pprof; leave it out");
	if (request->async && (request->async->type || *request->async->request_id))
		return fail(err, ERROR_UNIMPLEMENTED,
			    "async: dwell answers each call at once; leave it out");
	return refuse_ids(request->n_profile_id_selector + request->n_trace_id_selector +
				  request->n_span_selector,
			  err);
}

typedef struct {
	Flame *flame;
	FlameSide side;
} Merge;

static bool merge_piece(void *context, const SelectedPart *piece, GError **err)
{
	const Merge *merge = context;
	const Dict *dict = piece->profile->dict;
	g_autoptr(GHashTable) leaves = idmap_new(NULL); // ID(path_key) to ID(node)
	g_auto(Path) path = path_new();

	array_each(const SelectedSample, match, piece->matches) {
		uint64_t key = path_key(dict, match->sample);
		uint32_t node = idmap_get(leaves, key);
		if (!node) {
			if (flame_node_count(merge->flame) > MAX_WORKING_NODES) {
				flame_prune(merge->flame, MAX_WORKING_NODES / 4);
				g_hash_table_remove_all(leaves);
			}
			path_read(&path, dict, match->sample);
			for (guint i = 0; i < path.names->len; i++)
				node = flame_child(merge->flame, node, path.names->pdata[i]);
			idmap_add(leaves, key, node);
		}
		flame_add(merge->flame, node, merge->side, match->sample->weight);
	}
	return true;
}

static bool merge_side(GrafanaCall *call, const Querier__V1__GraphRequest *request, Flame *flame,
		       FlameSide side, GError **err)
{
	return check_graph_request(request, err) &&
	       selection_each(call, &SELECTION_OF(request), merge_piece, &(Merge){ flame, side },
			      err);
}

static Querier__V1__Graph *write_graph(GrafanaCall *call, const Flame *flame, bool is_diff)
{
	g_autoptr(FlameLevels) drawn = flame_levels(flame, is_diff);
	Querier__V1__Graph *graph = call_alloc(call, 1, sizeof(*graph));

	querier__v1__graph__init(graph);
	graph->n_names = drawn->names->len;
	graph->names = call_alloc(call, graph->n_names, sizeof(char *));
	for (size_t i = 0; i < graph->n_names; i++)
		graph->names[i] = call_text(call, drawn->names->pdata[i]);
	graph->n_levels = drawn->levels->len;
	graph->levels = call_messages(call, &querier__v1__level__descriptor, graph->n_levels);
	for (size_t i = 0; i < graph->n_levels; i++) {
		Querier__V1__Level *level = graph->levels[i];
		level->values = g_array_steal(drawn->levels->pdata[i], &level->n_values);
		g_ptr_array_add(call->memory, level->values);
	}
	graph->total = (int64_t)(drawn->total[FLAME_LEFT] + drawn->total[FLAME_RIGHT]);
	graph->max_self = (int64_t)drawn->max_self;
	graph->leftticks = is_diff ? (int64_t)drawn->total[FLAME_LEFT] : 0;
	graph->rightticks = (int64_t)drawn->total[FLAME_RIGHT];
	return graph;
}

static ProtobufCBinaryData write_tree(GrafanaCall *call, const Flame *flame)
{
	GByteArray *bytes = flame_tree(flame);
	ProtobufCBinaryData tree = { bytes->len };

	g_ptr_array_add(call->memory, tree.data = g_byte_array_free(bytes, FALSE));
	return tree;
}

// Without a graph in the reply, Grafana says that there is no data.
bool answer_graph(GrafanaCall *call, const void *in, void *out, GError **err)
{
	const Querier__V1__GraphRequest *request = in;
	Querier__V1__GraphResponse *reply = out;
	g_autoptr(Flame) flame = flame_new();
	size_t nodes;

	if (request->format == GRAPH_FORMAT(DOT))
		return (reply->dot = merge_as_dot(call, request, err));
	if (!nodes_to_keep(request->max_nodes, USUAL_NODES, &nodes, err) ||
	    !merge_side(call, request, flame, FLAME_LEFT, err))
		return false;
	flame_prune(flame, nodes);
	if (request->format == GRAPH_FORMAT(TREE))
		reply->tree = write_tree(call, flame);
	else if (flame_node_count(flame))
		reply->flamegraph = write_graph(call, flame, false);
	return true;
}

// Drilldown takes a reply without a graph for an error, so an empty diff has its root. The API
// says that the formats of the sides have no meaning.
bool answer_diff(GrafanaCall *call, const void *in, void *out, GError **err)
{
	const Querier__V1__GraphRequest *left = ((const Querier__V1__DiffRequest *)in)->left;
	const Querier__V1__GraphRequest *right = ((const Querier__V1__DiffRequest *)in)->right;
	Querier__V1__GraphResponse *reply = out;
	g_autoptr(Flame) flame = flame_new();
	size_t left_nodes, right_nodes;

	if (!left || !right || strcmp(left->profile_typeid, right->profile_typeid) != 0)
		return fail(err, ERROR_USAGE,
			    "a diff needs a left and a right side of the same profile type");
	if (!nodes_to_keep(left->max_nodes, 0, &left_nodes, err) ||
	    !nodes_to_keep(right->max_nodes, 0, &right_nodes, err) ||
	    !merge_side(call, left, flame, FLAME_LEFT, err) ||
	    !merge_side(call, right, flame, FLAME_RIGHT, err))
		return false;
	flame_prune(flame, MAX(left_nodes, right_nodes) ?: USUAL_NODES);
	reply->flamegraph = write_graph(call, flame, true);
	return true;
}
