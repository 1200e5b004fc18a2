// One call path, with a line on what each function does and what it spends its time on.
#include "report/source_parts.h"

#include "report/findings.h"
#include "sourcecode/describe.h"

#include <string.h>

#define MAX_CALLEES 4
#define COSTLY 0.01 // of the caller
#define NOTEWORTHY 0.1
#define EXCERPT_MARGIN 4
#define MAX_LINE_CHARACTERS 200
#define MAX_CODE_LINES 120
#define MAX_CODE_BYTES 6000

typedef struct {
	const Tree *tree;
	const Dict *dict;
	SourceMap *map;
	const Query *query;
	Languages *languages;
} Explainer;

static void set_summary(json_t *json, const char *summary, const char *from)
{
	json_object_update_new(json, json_pack("{ss? ss?}", "summary", summary, "summary_from",
					       summary ? from : NULL));
}

// Around the line, if all of it would be too long.
static json_t *code_json(const Outline *outline, const Definition *definition, uint32_t line)
{
	uint32_t first = definition->first, last = definition->last;

	line = CLAMP(line, first, last);
	while (first < last && (last - first >= MAX_CODE_LINES ||
				outline_start(outline, last + 1) - outline_start(outline, first) >
					MAX_CODE_BYTES)) {
		if (line - first > last - line)
			first++;
		else
			last--;
	}
	g_autofree char *text = outline_text(outline, first, last);
	g_autofree char *hot = outline_text(outline, line, line);
	return strlen(text) > MAX_CODE_BYTES ?
		       json_null() :
		       json_pack("{ss ss}", "text", text, "line", g_strstrip(hot));
}

// For a lambda, or a script's top level.
static void describe_by_line(json_t *json, const Outline *outline, uint32_t line)
{
	g_autofree char *text = g_strstrip(outline_text(outline, line, line));

	text_cut(text, MAX_LINE_CHARACTERS);
	set_summary(json, text, "line");
}

// Returns the kind of work, which a helper below it inherits, or NULL.
static const char *describe(const Explainer *explainer, json_t *json, uint32_t index,
			    const char *caller_kind)
{
	const Frame *frame = dict_frame(explainer->dict, index);
	const SourceFile *file = source_map_find(explainer->map, index);
	Definition definition;
	bool is_defined = source_map_definition(explainer->map, index, &definition);

	if (!is_defined && source_fits(file) && frame->line) {
		describe_by_line(json, file->outline, frame->line);
		return NULL;
	}
	if (!is_defined) {
		const char *kind = describe_by_kind(explainer->dict, explainer->languages, frame,
						    caller_kind);
		set_summary(json, kind, "kind");
		return kind;
	}
	g_autofree char *comment = describe_by_comment(file->outline, &definition);
	g_autofree char *signature = describe_by_signature(file->outline, &definition);
	set_summary(json, comment ?: signature, comment ? "comment" : "signature");
	if (explainer->query->wants_code && source_fits(file))
		json_object_set_new(json, "code",
				    code_json(file->outline, &definition, frame->line));
	return NULL;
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
		    !is_interrupt_entry(tree->profile->dict, tree_node(tree, at)->frame))
			g_array_append_val(callees, at);
	g_array_sort_with_data(callees, by_cost, (void *)tree);
	return g_array_set_size(callees, MIN(callees->len, MAX_CALLEES));
}

static void append_share(GString *text, uint64_t part, uint64_t whole, const char *words,
			 const char *name)
{
	double share = (double)part / (double)MAX(whole, 1);

	if (share >= NOTEWORTHY)
		g_string_append_printf(text, "%s%.0f%% %s%s", text->len ? ", " : "", 100 * share,
				       words, name);
}

// To lose the CPU in an interrupt is the function's own wait. Returns what else interrupts took.
static uint64_t add_preemptions(const Tree *tree, const Node *node, Metric metric,
				uint64_t *runnable)
{
	bool counts_waits = metric == METRIC_WALL || metric == METRIC_OFFCPU ||
			    metric == METRIC_RUNNABLE;
	uint64_t rest = 0;

	for (uint32_t at = node->first_child; at; at = tree_node(tree, at)->next_sibling) {
		const Node *child = tree_node(tree, at);
		if (!is_interrupt_entry(tree->profile->dict, child->frame))
			continue;
		uint64_t waited = counts_waits ? MIN(child->cost, child->state_ns[STATE_RUNNABLE]) :
						 0;
		*runnable += waited;
		rest += child->cost - waited;
	}
	return rest;
}

// "70% running its own code, 28% in parse".
static json_t *spends_json(const Explainer *explainer, const Node *node, const GArray *callees)
{
	const uint64_t *own = node->own_cost_by_state;
	uint64_t runnable = own[STATE_RUNNABLE];
	uint64_t with_state = own[STATE_RUNNING] + runnable + own[STATE_BLOCKED];
	uint64_t interrupted = add_preemptions(explainer->tree, node, explainer->query->metric,
					       &runnable);
	g_autoptr(GString) text = g_string_new(NULL);

	append_share(text, own[STATE_RUNNING], node->cost, "running its own code", "");
	append_share(text, node->own_cost - MIN(with_state, node->own_cost), node->cost,
		     "in its own code", "");
	append_share(text, own[STATE_BLOCKED], node->cost, "blocked", "");
	append_share(text, runnable, node->cost, "waiting for a CPU", "");
	append_share(text, interrupted, node->cost, "in interrupts", "");
	array_each(const uint32_t, callee, callees)
		append_share(text, tree_node(explainer->tree, *callee)->cost, node->cost, "in ",
			     dict_string(explainer->dict,
					 tree_frame(explainer->tree, *callee)->function));
	return json_string(text->len ? text->str : "a little in each of many calls");
}

static json_t *node_json(const Explainer *explainer, uint32_t index, uint32_t frame)
{
	const Node *node = tree_node(explainer->tree, index);
	json_t *json = located_json(explainer->dict, explainer->map, frame);

	json_object_set_new(json, "cost", json_count(node->cost));
	json_object_set_new(json, "own_cost", json_count(node->own_cost));
	json_set_node(json, explainer->tree, node);
	return json;
}

static void add_callees(const Explainer *explainer, json_t *json, uint32_t index, uint32_t next,
			const char *kind)
{
	const Node *node = tree_node(explainer->tree, index);
	g_autoptr(GArray) callees = costly_callees(explainer->tree, node);
	json_t *list = json_array();

	array_each(const uint32_t, at, callees) {
		uint32_t frame = tree_node(explainer->tree, *at)->frame;
		json_t *callee = node_json(explainer, *at, frame);
		describe(explainer, callee, frame, kind);
		json_object_set_new(callee, "on_path", json_boolean(*at == next));
		json_array_append_new(list, callee);
	}
	json_object_set_new(json, "spends", spends_json(explainer, node, callees));
	json_object_set_new(json, "callees", list);
}

// Where it calls the next, as in a finding; the last one, where it costs most.
static uint32_t frame_at(const Tree *tree, const GArray *path, guint index, bool is_finding)
{
	const uint32_t *nodes = (const uint32_t *)path->data;
	const Node *node = tree_node(tree, nodes[index]);

	return (index + 1 < path->len ? tree_node(tree, nodes[index + 1])->call_frame :
		is_finding	      ? node->own_frame :
					0)    ?:
		       node->frame;
}

static json_t *frames_json(const Explainer *explainer, const GArray *path, bool is_finding)
{
	const uint32_t *nodes = (const uint32_t *)path->data;
	json_t *frames = json_array();
	const char *kind = NULL;

	for (guint i = 0; i < path->len; i++) {
		uint32_t frame = frame_at(explainer->tree, path, i, is_finding);
		json_t *json = node_json(explainer, nodes[i], frame);
		kind = describe(explainer, json, frame, kind);
		add_callees(explainer, json, nodes[i], i + 1 < path->len ? nodes[i + 1] : 0, kind);
		json_array_append_new(frames, json);
	}
	return frames;
}

// The culprit's line, or else that of its nearest caller with source.
static json_t *excerpt_json(const Explainer *explainer, const GArray *path, guint culprit,
			    bool is_finding)
{
	for (guint i = MIN(culprit + 1, path->len); i-- > 0;) {
		uint32_t frame = frame_at(explainer->tree, path, i, is_finding);
		int64_t line = dict_frame(explainer->dict, frame)->line;
		Definition around = { .first = 1, .last = UINT32_MAX };
		if (!line || !source_fits(source_map_find(explainer->map, frame)))
			continue;
		source_map_definition(explainer->map, frame, &around);
		json_t *listing = listing_json(explainer->tree, explainer->map, frame,
					       g_array_index(path, uint32_t, i));
		listing_crop(listing, MAX(line - EXCERPT_MARGIN, MIN(around.first, line)),
			     MIN(line + EXCERPT_MARGIN, MAX(around.last, line)));
		json_object_del(listing, "functions");
		json_object_set_new(listing, "line", json_count(line));
		return listing;
	}
	return json_null();
}

static void cut_at_interrupt(const Tree *tree, GArray *path, guint culprit)
{
	for (guint i = culprit + 1; i < path->len; i++)
		if (is_interrupt_entry(tree->profile->dict,
				       tree_node(tree, g_array_index(path, uint32_t, i))->frame))
			g_array_set_size(path, i);
}

// Returns the finding's last node, or 0.
static uint32_t add_finding(json_t *report, const Tree *tree, Profile *profile, uint32_t rank)
{
	size_t count;
	g_autofree uint32_t *ranks = g_new0(uint32_t, tree->nodes->len);
	g_autoptr(GArray) findings = rank_findings(tree, rank, &count, ranks);

	if (findings->len < rank) {
		if (count)
			profile_note(profile, "There is no finding %u; the last is %zu.", rank,
				     count);
		return 0;
	}
	const GArray *steps = g_array_index(findings, Finding, rank - 1).path;
	json_object_set_new(report, "finding", last_finding_json(tree, findings, ranks));
	return steps->len ? g_array_index(steps, Step, steps->len - 1).node : 0;
}

static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Tree) tree = tree_new(profile, query->metric, query->idle);
	g_autoptr(SourceMap) map = source_map_new(profile, query->roots);
	g_autoptr(GArray) path = array_new(uint32_t);
	g_autoptr(Languages) languages = languages_new(profile->dict);
	Explainer explainer = { tree, profile->dict, map, query, languages };
	bool is_finding = !query->function && !query->path;

	json_object_update_new(report, json_pack("{sn sn sn}", "finding", "model", "suggestion"));
	uint32_t leaf = is_finding ? add_finding(report, tree, profile, query->rank ?: 1) :
				     named_node(tree, profile, query);
	tree_path(tree, leaf, path);
	guint culprit = is_finding ? field_number(json_object_get(report, "finding"), "culprit") :
				     MAX(path->len, 1) - 1;
	cut_at_interrupt(tree, path, culprit);
	json_object_update_new(report,
			       json_pack("{so so so so}", "process",
					 json_text(profile->dict, tree_node(tree, leaf)->process),
					 "culprit", json_count(culprit), "frames",
					 frames_json(&explainer, path, is_finding), "excerpt",
					 excerpt_json(&explainer, path, culprit, is_finding)));
	if (leaf)
		note_source(map, profile, query);
}

const Report report_explain = {
	"explain",
	"the top path, with a line on what each function does",
	FOR_EXPLAIN,
	.build = build,
	.print = explain_print,
};
