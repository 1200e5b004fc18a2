// A box for each costly function, and an arrow for each costly call.
#include "formats/writers.h"

#include "analysis/tree.h"
#include "base/text.h"
#include "model/scale.h"

#include <math.h>
#include <string.h>

// More would not be read, and Graphviz would take minutes.
#define MAX_BOXES 80
#define MAX_ARROWS 200
#define LEAST_SHARE 0.005
#define MAX_NAME_WIDTH 60

typedef struct {
	uint32_t node; // its costliest
	uint32_t box;  // from 1; 0 if it is left out
	uint64_t own, total;
} Function;

typedef struct {
	uint32_t from, to;
	uint64_t cost, direct_cost;
	uint32_t open; // how often it is on the path that is being walked
} Arrow;

typedef struct {
	const Tree *tree;
	MetricInfo metric;
	GArray *functions;
	uint32_t *function_of; // for each node
	GString *out;
} Graph;

static Function *function_of(const Graph *graph, uint32_t node)
{
	return &g_array_index(graph->functions, Function, graph->function_of[node]);
}

static double share(const Graph *graph, uint64_t cost)
{
	return (double)cost / (double)MAX(tree_node(graph->tree, 0)->cost, 1);
}

// A process is a box too. A recursive call is already in the total of its outermost one.
static void gather(Graph *graph)
{
	const Tree *tree = graph->tree;
	g_autofree uint32_t *outermost = tree_outermost(tree);
	Intern keys;

	intern_init(&keys, 2 * sizeof(uint64_t));
	g_array_set_size(graph->functions, 1);
	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		graph->function_of[i] = node_function(tree, i, &keys);
		Function *function = array_slot(graph->functions, Function, graph->function_of[i]);
		function->own += node->own_cost;
		function->total += outermost[i] == i ? node->cost : 0;
		if (!function->node || node->cost > tree_node(tree, function->node)->cost)
			function->node = i;
	}
	intern_clear(&keys);
}

// Own cost counts extra, or long chains of mere callers would take all the boxes.
static int by_interest(const void *left, const void *right)
{
	const Function *a = *(Function *const *)left, *b = *(Function *const *)right;
	return COMPARE(b->total / 4 + b->own, a->total / 4 + a->own);
}

static GPtrArray *choose_boxes(const Graph *graph, size_t most)
{
	GPtrArray *boxes = g_ptr_array_new();

	array_each(Function, function, graph->functions)
		if (share(graph, function->total) >= LEAST_SHARE)
			g_ptr_array_add(boxes, function);
	g_ptr_array_sort(boxes, by_interest);
	g_ptr_array_set_size(boxes, (int)MIN(boxes->len, most));
	for (guint i = 0; i < boxes->len; i++)
		((Function *)boxes->pdata[i])->box = i + 1;
	return boxes;
}

static Arrow *arrow_at(GArray *arrows, uint32_t from, uint32_t to)
{
	return array_slot(arrows, Arrow, (size_t)from * (MAX_BOXES + 1) + to);
}

// From the nearest caller that has a box. A path that takes an arrow twice counts once.
static GArray *gather_arrows(const Graph *graph)
{
	const Tree *tree = graph->tree;
	g_autofree uint32_t *nearest = g_new0(uint32_t, tree->nodes->len);
	GArray *arrows = array_new(Arrow);

	for (uint32_t at = tree_next(tree, 0), last = 0; at; last = at, at = tree_next(tree, at)) {
		const Node *node = tree_node(tree, at);
		for (; last != node->parent; last = tree_node(tree, last)->parent)
			arrow_at(arrows, nearest[tree_node(tree, last)->parent],
				 function_of(graph, last)->box)
				->open--;
		uint32_t from = nearest[node->parent], to = function_of(graph, at)->box;
		Arrow *arrow = arrow_at(arrows, from, to);
		nearest[at] = to ?: from;
		if (arrow->open++ || !from || !to)
			continue;
		*arrow = (Arrow){ from, to, arrow->cost + node->cost, arrow->direct_cost, 1 };
		arrow->direct_cost += function_of(graph, node->parent)->box ? node->cost : 0;
	}
	return arrows;
}

// Inside quotes. Graphviz gives a meaning to backslashes and to HTML's entities.
static void append_text(GString *out, const char *text, int width)
{
	g_autofree char *safe = text_safe(text, width);

	for (const char *at = safe; *at; at++) {
		if (*at == '"' || *at == '\\')
			g_string_append_c(out, '\\');
		g_string_append_c(out, *at);
		g_string_append(out, *at == '&' ? "amp;" : "");
	}
}

static Short amount(const Graph *graph, uint64_t cost)
{
	if (scale_exponent(graph->metric.unit))
		return scale_short_text(cost, scale_exponent(graph->metric.unit));
	return !strcmp(graph->metric.unit, UNIT_NANOSECONDS) ? text_duration((int64_t)cost) :
	       !strcmp(graph->metric.unit, UNIT_BYTES)	     ? text_scaled((int64_t)cost, "B") :
							       text_count(cost);
}

static void append_cost(const Graph *graph, const char *word, uint64_t cost)
{
	g_string_append_printf(graph->out, "\\n%s %s (%s)", word, amount(graph, cost).s,
			       text_percent(share(graph, cost)).s);
}

// The more a function costs itself, the larger and warmer its box.
static void write_box(const Graph *graph, const Function *function)
{
	const Dict *dict = graph->tree->profile->dict;
	const Node *node = tree_node(graph->tree, function->node);
	const Frame *frame = dict_frame(dict, node->own_frame ?: node->frame);
	double heat = sqrt(share(graph, function->own));

	g_string_append_printf(graph->out, "  n%u [label=\"", function->box);
	append_text(graph->out, node_name(graph->tree, function->node), MAX_NAME_WIDTH);
	if (frame->file && frame->line) {
		append_text(g_string_append(graph->out, "\\n"),
			    text_basename(dict_string(dict, frame->file)), MAX_NAME_WIDTH);
		g_string_append_printf(graph->out, ":%u", frame->line);
	}
	if (function->own)
		append_cost(graph, "own", function->own);
	if (function->total > function->own)
		append_cost(graph, "total", function->total);
	g_string_append_printf(graph->out, "\", fontsize=%d, fillcolor=\"#f8%02x%02x\"%s];\n",
			       10 + (int)(14 * heat), 248 - (int)(110 * heat),
			       248 - (int)(200 * heat),
			       node->depth == 1		   ? ", shape=folder" :
			       frame->flags & FRAME_KERNEL ? ", style=\"filled,rounded\"" :
							     "");
}

static int by_cost(const void *a, const void *b)
{
	return COMPARE(((const Arrow *)b)->cost, ((const Arrow *)a)->cost);
}

// Each box keeps its costliest caller, however small.
static void write_arrows(const Graph *graph)
{
	g_autoptr(GArray) arrows = gather_arrows(graph);
	bool is_reached[MAX_BOXES + 1] = {};
	int count = 0;

	g_array_sort(arrows, by_cost);
	array_each(const Arrow, arrow, arrows) {
		double part = share(graph, arrow->cost);
		if (!arrow->cost ||
		    (is_reached[arrow->to] && (part < LEAST_SHARE || count >= MAX_ARROWS)))
			continue;
		is_reached[arrow->to] |= arrow->from != arrow->to;
		count++;
		g_string_append_printf(graph->out,
				       "  n%u -> n%u [label=\" %s\", penwidth=%d, weight=%d%s];\n",
				       arrow->from, arrow->to, amount(graph, arrow->cost).s,
				       1 + (int)(4 * part), 1 + (int)(99 * part),
				       arrow->direct_cost < arrow->cost ? ", style=dashed" : "");
	}
}

static void write_title(const Graph *graph, guint shown)
{
	const Node *root = tree_node(graph->tree, 0);
	guint all = 0;

	array_each(const Function, function, graph->functions)
		all += function->total > 0;
	g_string_append(graph->out, "  label=\"");
	append_text(graph->out, graph->metric.name, 0);
	g_string_append_printf(
		graph->out,
		": %s. The costliest %u of %u functions and processes; dashed calls go through others.",
		amount(graph, root->cost).s, shown, all);
	if (root->idle_ns && metric_counts(graph->metric.id, &(Sample){ .kind = SAMPLE_BLOCKED }))
		g_string_append_printf(graph->out, "\\nAnother %s of waiting for work is hidden.",
				       text_duration((int64_t)root->idle_ns).s);
	g_string_append(graph->out, "\";\n");
}

GBytes *dot_write(const Profile *profile, Metric metric, bool show_idle, size_t max_boxes)
{
	g_autoptr(Tree) tree = tree_new(profile, metric, show_idle);
	g_autoptr(GArray) functions = array_new(Function);
	g_autofree uint32_t *indexes = g_new0(uint32_t, tree->nodes->len);
	Graph graph = {
		tree, profile_metric(profile, metric), functions, indexes,
		g_string_new("digraph dwell {\n"
			     "  graph [labelloc=t, fontname=Helvetica, ranksep=0.3];\n"
			     "  node [shape=box, style=filled, color=gray40, fontname=Helvetica];\n"
			     "  edge [color=gray40, fontname=Helvetica, fontsize=9];\n")
	};

	gather(&graph);
	g_autoptr(GPtrArray) boxes = choose_boxes(&graph, MIN(max_boxes, MAX_BOXES));
	write_title(&graph, boxes->len);
	for (guint i = 0; i < boxes->len; i++)
		write_box(&graph, boxes->pdata[i]);
	write_arrows(&graph);
	return g_string_free_to_bytes(g_string_append(graph.out, "}\n"));
}

static GBytes *write_query(Profile *profile, const Query *query)
{
	return dot_write(profile, query->metric, query->idle, MAX_BOXES);
}

const Format dot_format = {
	.name = "dot",
	.title = "Graphviz",
	.media_type = "text/vnd.graphviz; charset=utf-8",
	.extension = ".dot",
	.write = write_query,
	.handles_idle = true,
};
