#include "sourcecode/explanation.h"

#include "analysis/find.h"
#include "analysis/rank_causes.h"
#include "base/text.h"
#include "classify/system_code.h"
#include "classify/work_kind.h"
#include "sourcecode/describe.h"

#define MAX_CALLEES 4
#define COSTLY 0.01 // of the caller
#define EXCERPT_MARGIN 4
#define MAX_LINE_CHARACTERS 200

typedef struct {
	const Tree *tree;
	SourceMap *map;
	Metric metric;
	Languages *languages;
	const GArray *nodes; // of the path
	bool is_finding;
} Explainer;

static void clear_call(void *call)
{
	g_free(((ExplainedCall *)call)->summary);
	g_clear_pointer(&((ExplainedCall *)call)->callees, g_array_unref);
}

static GArray *calls_new(void)
{
	GArray *calls = array_new(ExplainedCall);

	g_array_set_clear_func(calls, clear_call);
	return calls;
}

// Returns the kind of work, which a helper below it inherits, or NULL.
static const char *describe(const Explainer *explainer, ExplainedCall *call,
			    const char *caller_kind)
{
	const Dict *dict = explainer->tree->profile->dict;
	const Frame *frame = dict_frame(dict, call->place.frame);
	const SourceFile *file = call->place.file;
	const Definition *definition = &call->place.definition;
	const char *kind = NULL;

	if (definition->line) {
		char *comment = describe_by_comment(file->outline, definition);
		call->summary = comment ?: describe_by_signature(file->outline, definition);
		call->summary_from = comment ? SUMMARY_COMMENT : SUMMARY_SIGNATURE;
	} else if (source_fits(file) && frame->line) {
		call->summary = g_strstrip(outline_text(file->outline, frame->line, frame->line));
		call->summary_from = SUMMARY_LINE;
		text_cut(call->summary, MAX_LINE_CHARACTERS);
	} else {
		kind = work_kind(dict, explainer->languages, frame, caller_kind);
		call->summary = g_strdup(kind);
		call->summary_from = SUMMARY_KIND;
	}
	return kind;
}

static int by_cost(const void *a, const void *b, void *tree)
{
	return COMPARE(tree_node(tree, *(const uint32_t *)b)->cost,
		       tree_node(tree, *(const uint32_t *)a)->cost);
}

static GArray *costly_callees(const Tree *tree, const Node *node)
{
	GArray *callees = array_new(uint32_t);

	for (uint32_t at = node->first_child; at; at = tree_node(tree, at)->next_sibling)
		if ((double)tree_node(tree, at)->cost > COSTLY * (double)node->cost &&
		    !frame_enters_interrupt(tree->profile->dict, tree_node(tree, at)->frame))
			g_array_append_val(callees, at);
	g_array_sort_with_data(callees, by_cost, (void *)tree);
	return g_array_set_size(callees, MIN(callees->len, MAX_CALLEES));
}

// To lose the CPU in an interrupt is the function's own wait.
static OwnCosts own_costs(const Tree *tree, const Node *node, Metric metric)
{
	bool counts_waits = metric_counts(metric, &(Sample){ .kind = SAMPLE_RUNNABLE });
	const uint64_t *states = node->own_cost_by_state;
	OwnCosts own = { states[STATE_RUNNING], states[STATE_BLOCKED], states[STATE_RUNNABLE] };

	own.stateless = node->own_cost -
			MIN(own.running + own.blocked + own.runnable, node->own_cost);
	for (uint32_t at = node->first_child; at; at = tree_node(tree, at)->next_sibling) {
		const Node *child = tree_node(tree, at);
		if (!frame_enters_interrupt(tree->profile->dict, child->frame))
			continue;
		uint64_t waited = counts_waits ? MIN(child->cost, child->state_ns[STATE_RUNNABLE]) :
						 0;
		own.runnable += waited;
		own.interrupts += child->cost - waited;
	}
	return own;
}

// 0 past the end.
static uint32_t node_at(const Explainer *explainer, guint step)
{
	return step < explainer->nodes->len ? g_array_index(explainer->nodes, uint32_t, step) : 0;
}

// Where it calls the next, as in a finding; the last one, where it costs most.
static uint32_t frame_at(const Explainer *explainer, guint step)
{
	const Node *node = tree_node(explainer->tree, node_at(explainer, step));
	uint32_t next = node_at(explainer, step + 1);

	if (next)
		return tree_node(explainer->tree, next)->call_frame ?: node->frame;
	return explainer->is_finding && node->own_frame ? node->own_frame : node->frame;
}

static GArray *explain_callees(const Explainer *explainer, guint step, const char *kind)
{
	const Tree *tree = explainer->tree;
	g_autoptr(GArray) nodes = costly_callees(tree, tree_node(tree, node_at(explainer, step)));
	GArray *callees = calls_new();

	array_each(const uint32_t, node, nodes) {
		ExplainedCall callee = {
			*node, source_map_locate(explainer->map, tree_node(tree, *node)->frame),
			.is_on_path = *node == node_at(explainer, step + 1)
		};
		describe(explainer, &callee, kind);
		g_array_append_val(callees, callee);
	}
	return callees;
}

static GArray *explain_path(const Explainer *explainer)
{
	GArray *path = calls_new();
	const char *kind = NULL;

	for (guint i = 0; i < explainer->nodes->len; i++) {
		ExplainedCall call = { node_at(explainer, i),
				       source_map_locate(explainer->map, frame_at(explainer, i)),
				       .is_on_path = true };
		kind = describe(explainer, &call, kind);
		call.own = own_costs(explainer->tree, tree_node(explainer->tree, call.node),
				     explainer->metric);
		call.callees = explain_callees(explainer, i, kind);
		g_array_append_val(path, call);
	}
	return path;
}

static void add_excerpt(const Explainer *explainer, Explanation *explanation)
{
	const Dict *dict = explainer->tree->profile->dict;

	for (guint i = MIN(explanation->culprit + 1, explainer->nodes->len); i-- > 0;) {
		uint32_t frame = frame_at(explainer, i);
		int64_t line = dict_frame(dict, frame)->line;
		if (!line || !source_fits(source_map_find(explainer->map, frame)))
			continue;
		Definition around = source_map_locate(explainer->map, frame).definition;
		int64_t first = around.line ? around.first : 1;
		int64_t last = around.line ? around.last : UINT32_MAX;
		explanation->excerpt = listing_new(explainer->tree, explainer->map, frame,
						   node_at(explainer, i));
		explanation->excerpt_line = line;
		return listing_crop(explanation->excerpt, dict,
				    MAX(line - EXCERPT_MARGIN, MIN(first, line)),
				    MIN(line + EXCERPT_MARGIN, MAX(last, line)));
	}
}

static void cut_at_interrupt(const Tree *tree, GArray *path, guint culprit)
{
	for (guint i = culprit + 1; i < path->len; i++)
		if (frame_enters_interrupt(
			    tree->profile->dict,
			    tree_node(tree, g_array_index(path, uint32_t, i))->frame))
			g_array_set_size(path, i);
}

static void choose_path(Explanation *explanation, const Query *query)
{
	uint32_t rank = query->rank ?: 1;

	if (query->function || query->path) {
		explanation->leaf = find_named(explanation->tree, query);
		explanation->culprit =
			MAX(tree_node(explanation->tree, explanation->leaf)->depth, 2) - 2;
		return;
	}
	explanation->ranking = rank_by_cause(explanation->tree, query, rank);
	const Finding *finding = explanation->finding = ranking_get(explanation->ranking, rank);
	uint32_t cause = finding ? finding_cause_node(explanation->tree, finding) : 0;
	explanation->leaf = cause ?: finding ? finding_leaf(finding) : 0;
	explanation->culprit = cause   ? tree_node(explanation->tree, cause)->depth - 2 :
			       finding ? finding->culprit :
					 0;
}

Explanation *explanation_new(Profile *profile, const Query *query)
{
	Explanation *explanation = g_new0(Explanation, 1);
	const Tree *tree = explanation->tree = tree_to_rank(profile, query);
	SourceMap *map = explanation->map = source_map_new(profile, query->roots);
	g_autoptr(GArray) nodes = array_new(uint32_t);
	g_autoptr(Languages) languages = languages_new(profile->dict);

	choose_path(explanation, query);
	tree_path(tree, explanation->leaf, nodes);
	cut_at_interrupt(tree, nodes, explanation->culprit);
	Explainer explainer = {
		tree,
		map,
		query->metric,
		languages,
		nodes,
		explanation->finding && explanation->leaf == finding_leaf(explanation->finding)
	};
	// First, so that its file is read within the map's limit, and leads the notes.
	add_excerpt(&explainer, explanation);
	explanation->path = explain_path(&explainer);
	return explanation;
}

void explanation_free(Explanation *explanation)
{
	g_clear_pointer(&explanation->excerpt, listing_free);
	g_array_unref(explanation->path);
	g_clear_pointer(&explanation->ranking, ranking_free);
	source_map_free(explanation->map);
	tree_free(explanation->tree);
	g_free(explanation);
}
