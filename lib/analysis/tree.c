#include "analysis/tree.h"

#include "analysis/runs.h"
#include "classify/namesakes.h"

// A stack within a process. Several belong to one node when they differ only in lines.
typedef struct {
	uint32_t parent, node, frame, process;
	uint64_t weight, own_weight;
} Context;

typedef struct {
	Tree *tree;
	const Dict *dict;
	Intern node_keys; // (parent, function)
	// Most stacks are of one process, whose context is here. The others are in the table.
	uint32_t *first_contexts;
	GHashTable *more_contexts; // by context_key()
	GArray *contexts;
	GArray *path;
	GArray *heaviest;   // for each node, the weight of the sample that gave it its syscall
	bool costs_nothing; // so sums, which have no runs either, need no nodes
} Builder;

uint32_t node_function(const Tree *tree, uint32_t index, Intern *keys)
{
	const Node *node = tree_node(tree, index);
	uint64_t key[] = { MIN(node->depth, 2),
			   node->depth == 1 ? node->process :
					      function_key(tree->profile->dict, node->frame) };

	return intern_add(keys, key);
}

const char *node_name(const Tree *tree, uint32_t index)
{
	const Node *node = tree_node(tree, index);
	uint32_t name = node->depth == 1 ? node->process : tree_frame(tree, index)->function;

	return name ? dict_string(tree->profile->dict, name) : "[unnamed]";
}

static uint32_t find_node(Builder *builder, uint32_t parent, uint64_t key, uint32_t process,
			  uint32_t stack)
{
	Tree *tree = builder->tree;
	uint32_t index = intern_add(&builder->node_keys, (uint64_t[]){ 1ULL << 32 | parent, key });

	if (index == tree->nodes->len) {
		Node *above = tree_node(tree, parent);
		Node node = { .parent = parent,
			      .next_sibling = above->first_child,
			      .depth = above->depth + 1,
			      .process = process,
			      .stack = stack,
			      .frame = dict_stack(builder->dict, stack)->frame };
		above->first_child = index;
		g_array_append_val(tree->nodes, node);
	}
	return index;
}

static Context *context_at(const Builder *builder, uint32_t index)
{
	return &g_array_index(builder->contexts, Context, index);
}

static uint64_t context_key(uint32_t process, uint32_t stack)
{
	return (uint64_t)process << 32 | stack;
}

static uint32_t add_context(Builder *builder, uint32_t parent, uint32_t process, uint32_t stack)
{
	uint32_t frame = dict_stack(builder->dict, stack)->frame;
	uint64_t key = stack ? function_key(builder->dict, frame) : process;
	Context context = { .parent = parent,
			    .node = find_node(builder, context_at(builder, parent)->node, key,
					      process, stack),
			    .frame = frame,
			    .process = process };
	uint32_t index = builder->contexts->len;

	g_array_append_val(builder->contexts, context);
	if (builder->first_contexts[stack])
		g_hash_table_insert(builder->more_contexts, ID(context_key(process, stack)),
				    ID(index));
	else
		builder->first_contexts[stack] = index;
	return index;
}

// 0 if there is none yet.
static uint32_t known_context(const Builder *builder, uint32_t process, uint32_t stack)
{
	uint32_t first = builder->first_contexts[stack];

	return !first || context_at(builder, first)->process == process ?
		       first :
		       idmap_get(builder->more_contexts, context_key(process, stack));
}

static uint32_t find_context(Builder *builder, uint32_t process, uint32_t stack)
{
	uint32_t context;

	while (!(context = known_context(builder, process, stack))) {
		g_array_append_val(builder->path, stack);
		if (!stack)
			break;
		stack = dict_stack(builder->dict, stack)->parent;
	}
	for (guint i = builder->path->len; i-- > 0;)
		context = add_context(builder, context, process,
				      g_array_index(builder->path, uint32_t, i));
	if (builder->path->len)
		g_array_set_size(builder->path, 0);
	return context;
}

// An exact wait for a CPU has no sampling error, but chance picks the code that it falls on. Of one
// that lasts for many of the scheduler's turns, each turn counts as a draw.
static double run_variance(const Sample *sample)
{
	double ns = (double)sample->weight;

	return sample->kind == SAMPLE_RUNNABLE && sample->flags & SAMPLE_SPAN ?
		       ns * MIN(ns, SCHEDULER_TURN_NS) :
		       0;
}

static void add_cost(Builder *builder, Context *context, const Sample *sample, uint64_t cost)
{
	Node *node = tree_node(builder->tree, context->node);
	uint64_t *heaviest = array_slot(builder->heaviest, uint64_t, context->node);

	context->own_weight += cost;
	node->own_cost += cost;
	node->own_samples += sample_count(sample);
	if (sample_state(sample) < STATE_COUNT)
		node->own_cost_by_state[sample_state(sample)] += cost;
	node->own_variance += sample_variance(sample);
	node->own_run_variance += run_variance(sample);
	if (cost > *heaviest) {
		*heaviest = cost;
		node->syscall = sample->syscall;
	}
}

static uint32_t add_sample(Builder *builder, const Sample *sample, uint64_t cost, bool show_idle)
{
	if (!cost &&
	    (sample->kind == SAMPLE_TASK || (builder->costs_nothing && sample->flags & SAMPLE_SUM)))
		return 0;
	uint32_t process = dict_thread(builder->dict, sample->thread)->labels[LABEL_COMM];
	uint32_t index = find_context(builder, process, sample->stack);
	Context *context = context_at(builder, index);
	Node *node = tree_node(builder->tree, context->node);

	if (sample->flags & SAMPLE_IDLE && !show_idle) {
		node->own_idle_ns += sample->weight;
		return context->node;
	}
	if (sample_state(sample) < STATE_COUNT)
		node->state_ns[sample_state(sample)] += sample->weight;
	if (cost)
		add_cost(builder, context, sample, cost);
	return context->node;
}

static uint32_t add_stored_run(Builder *builder, const Run *run)
{
	uint32_t process = dict_thread(builder->dict, run->thread)->labels[LABEL_COMM];
	uint32_t index = find_context(builder, process, run->stack);

	return context_at(builder, index)->node;
}

// Finds, for each node and each of three roles, the source line with the most weight.
typedef struct {
	const Dict *dict;
	Intern lines;
	GArray *weights;   // for each line
	uint64_t *best;	   // for each node and role
	uint8_t *contexts; // of each node, counted up to 2
} LineChooser;

enum { ROLE_FRAME, ROLE_OWN, ROLE_CALL, ROLES };

static void weigh_line(LineChooser *chooser, uint32_t node, int role, uint32_t frame,
		       uint64_t weight, uint32_t *chosen)
{
	if (chooser->contexts[node] == 1)
		return (void)(*chosen = frame);
	const Frame *place = dict_frame(chooser->dict, frame);
	uint32_t line = intern_add(&chooser->lines,
				   (uint32_t[]){ node, role, place->file, place->line });
	uint64_t total = *array_slot(chooser->weights, uint64_t, line) += weight;
	uint64_t *best = &chooser->best[(size_t)node * ROLES + role];

	if (total > *best || !*chosen) {
		*best = MAX(total, *best);
		*chosen = frame;
	}
}

static void choose_lines(Builder *builder)
{
	g_autoptr(GArray) weights = array_new(uint64_t);
	g_autofree uint64_t *best = g_new0(uint64_t, (size_t)builder->tree->nodes->len * ROLES);
	g_autofree uint8_t *contexts = g_malloc0(builder->tree->nodes->len);
	LineChooser chooser = { builder->dict, {}, weights, best, contexts };

	array_each(const Context, context, builder->contexts)
		contexts[context->node] += contexts[context->node] < 2;
	intern_init(&chooser.lines, 4 * sizeof(uint32_t));
	for (guint i = builder->contexts->len - 1; i > 0; i--) {
		Context *context = context_at(builder, i),
			*parent = context_at(builder, context->parent);
		Node *node = tree_node(builder->tree, context->node);
		context->weight += context->own_weight;
		parent->weight += context->weight;
		weigh_line(&chooser, context->node, ROLE_FRAME, context->frame, context->weight,
			   &node->frame);
		weigh_line(&chooser, context->node, ROLE_CALL, parent->frame, context->weight,
			   &node->call_frame);
		if (context->own_weight)
			weigh_line(&chooser, context->node, ROLE_OWN, context->frame,
				   context->own_weight, &node->own_frame);
	}
	intern_clear(&chooser.lines);
}

void node_scale_own(Node *node, double factor)
{
	node->own_cost = (uint64_t)(factor * (double)node->own_cost);
	for (int state = 0; state < STATE_COUNT; state++)
		node->own_cost_by_state[state] =
			(uint64_t)(factor * (double)node->own_cost_by_state[state]);
}

void tree_add_up_costs(Tree *tree)
{
	array_each(Node, node, tree->nodes)
		node->cost = node->own_cost;
	for (guint i = tree->nodes->len; i-- > 1;)
		tree_node(tree, tree_node(tree, i)->parent)->cost += tree_node(tree, i)->cost;
}

static void add_to_parents(Tree *tree)
{
	for (guint i = tree->nodes->len; i-- > 0;) {
		Node *node = tree_node(tree, i), *parent = tree_node(tree, node->parent);
		node->idle_ns += node->own_idle_ns;
		if (!i)
			break;
		parent->idle_ns += node->idle_ns;
		for (int state = 0; state < STATE_COUNT; state++)
			parent->state_ns[state] += node->state_ns[state];
	}
}

static void add_lengths(RunLengths *lengths, const uint64_t ns[ESTIMATES], uint64_t count)
{
	for (int estimate = 0; estimate < ESTIMATES; estimate++)
		lengths->by[estimate].counts[histogram_bucket(ns[estimate] / LENGTH_UNIT_NS)] +=
			count;
}

// Most nodes of a large tree have one run, and need no histogram.
void tree_add_runs(Tree *tree, uint32_t index, const uint64_t ns[ESTIMATES], uint64_t count)
{
	Timing *timing = node_own_timing(tree_node(tree, index));

	if (!timing->lengths && timing->runs + count > 1) {
		timing->lengths = MAX(tree->run_lengths->len, 1);
		add_lengths(array_slot(tree->run_lengths, RunLengths, timing->lengths),
			    timing->longest_ns, timing->runs);
	}
	if (timing->lengths)
		add_lengths(&g_array_index(tree->run_lengths, RunLengths, timing->lengths), ns,
			    count);
	timing->runs += count;
	timing->squared_latency += (double)count * (double)ns[AGGRESSIVE] * (double)ns[AGGRESSIVE];
	for (int estimate = 0; estimate < ESTIMATES; estimate++) {
		timing->latency_ns[estimate] += count * ns[estimate];
		timing->longest_ns[estimate] = MAX(timing->longest_ns[estimate], ns[estimate]);
	}
}

// The first bucket holds the runs that were seen only once.
uint64_t node_percentile(const Tree *tree, const Node *node, int estimate, double share)
{
	const Timing *timing = node_timing(node);

	if (!timing->lengths)
		return timing->longest_ns[estimate];
	uint64_t units = histogram_percentile(
		&g_array_index(tree->run_lengths, RunLengths, timing->lengths).by[estimate], share,
		timing->longest_ns[estimate] / LENGTH_UNIT_NS);
	return units <= bucket_start(1) ? 0 : units * LENGTH_UNIT_NS;
}

// A thread's first sample comes up to a period after the window's start, whenever the call began.
static bool is_whole(const Profile *profile, const Run *run)
{
	int64_t unseen_ns = run->flags & RUN_AT_START ?
				    IN_A_ROW_PERIODS * (int64_t)profile->period_ns :
				    0;

	return !(run->flags & RUN_CUT) &&
	       (run->flags & RUN_SUM || run->start_ns > profile->window.start_ns + unseen_ns);
}

static void add_doubts(Timing *timing, const Run *run)
{
	uint64_t ns = run->count * run->ns[AGGRESSIVE];

	if (!(run->flags & (RUN_MAY_BE_JOINED | RUN_IDLE))) {
		timing->longest_call_ns = MAX(timing->longest_call_ns, run->ns[AGGRESSIVE]);
	} else if (run->flags & (RUN_CUT | RUN_AT_START) && !(run->flags & RUN_IDLE)) {
		timing->partial_ns += ns;
		timing->longest_partial_ns = MAX(timing->longest_partial_ns, run->ns[CONSERVATIVE]);
	} else {
		timing->joined_ns += ns;
	}
}

static void add_run(void *tree, uint32_t index, const Run *run)
{
	Timing *timing = node_own_timing(tree_node(tree, index));
	uint64_t cut = run->flags & RUN_CUT ? run->count : 0;

	timing->cut_runs += cut;
	timing->cut_ns += cut * run->ns[AGGRESSIVE];
	if (is_whole(((Tree *)tree)->profile, run)) {
		timing->whole_runs += run->count;
		for (int estimate = 0; estimate < ESTIMATES; estimate++)
			timing->whole_ns[estimate] += run->count * run->ns[estimate];
	}
	add_doubts(timing, run);
	tree_add_runs(tree, index, run->ns, run->count);
}

// Part of a rollup can hold more of a callee's runs than of its caller's.
static void subtract_children(Tree *tree)
{
	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		for (int estimate = 0; node->timing && estimate < ESTIMATES; estimate++) {
			Timing *parent = node_own_timing(tree_node(tree, node->parent));
			uint64_t ns = node->timing->latency_ns[estimate];
			node->timing->own_latency_ns[estimate] = ns;
			parent->own_latency_ns[estimate] -= MIN(parent->own_latency_ns[estimate],
								ns);
			parent->latency_ns[estimate] += node->depth == 2 ? ns : 0;
		}
	}
}

static uint64_t *costs_of(const Profile *profile, Metric metric, bool show_idle)
{
	uint64_t *costs = g_new(uint64_t, profile->samples->len);

	for (guint i = 0; i < profile->samples->len; i++) {
		const Sample *sample = &g_array_index(profile->samples, Sample, i);
		bool counts = metric_counts(metric, sample) &&
			      (show_idle || !(sample->flags & SAMPLE_IDLE));
		costs[i] = counts ? sample->weight : 0;
	}
	return costs;
}

static Tree *build_nodes(const Profile *profile, bool show_idle, uint64_t *costs, bool with_lines)
{
	Tree *tree = g_new0(Tree, 1);
	g_autoptr(GArray) contexts = array_with_room(sizeof(Context), profile->dict->stacks.count);
	g_autoptr(GArray) path = array_new(uint32_t);
	g_autoptr(GArray) heaviest = array_new(uint64_t);
	g_autofree uint32_t *first_contexts = g_new0(uint32_t, profile->dict->stacks.count);
	g_autoptr(GHashTable) more_contexts = idmap_new(NULL);
	Builder builder = { tree,     profile->dict, {},       first_contexts,	   more_contexts,
			    contexts, path,	     heaviest, !profile->runs->len };

	tree->profile = profile;
	tree->sample_costs = costs;
	tree->run_lengths = array_new(RunLengths);
	tree->nodes = g_array_set_size(array_with_room(sizeof(Node), profile->dict->stacks.count),
				       1);
	tree->sample_nodes = g_new(uint32_t, profile->samples->len);
	g_array_set_size(contexts, 1);
	intern_init_tree(&builder.node_keys, 2 * sizeof(uint64_t));
	for (guint i = 0; i < profile->samples->len; i++)
		builder.costs_nothing &= !costs[i];
	for (guint i = 0; i < profile->samples->len; i++)
		tree->sample_nodes[i] = add_sample(
			&builder, &g_array_index(profile->samples, Sample, i), costs[i], show_idle);
	tree->run_nodes = g_new(uint32_t, profile->runs->len);
	for (guint i = 0; i < profile->runs->len; i++)
		tree->run_nodes[i] =
			add_stored_run(&builder, &g_array_index(profile->runs, StoredRun, i).run);
	intern_clear(&builder.node_keys);

	if (with_lines)
		choose_lines(&builder);
	tree_add_up_costs(tree);
	add_to_parents(tree);
	return tree;
}

Tree *tree_new(const Profile *profile, Metric metric, bool show_idle)
{
	return tree_with_costs(profile, show_idle, costs_of(profile, metric, show_idle));
}

Tree *tree_with_tasks(const Profile *profile)
{
	uint64_t *costs = costs_of(profile, METRIC_WALL, false), task_ns = 0;

	for (guint i = 0; i < profile->samples->len; i++) {
		const Sample *sample = &g_array_index(profile->samples, Sample, i);
		if (sample->kind == SAMPLE_TASK && !(sample->flags & SAMPLE_IDLE))
			task_ns += costs[i] = sample->weight;
	}
	Tree *tree = tree_with_costs(profile, false, costs);
	tree->has_tasks = true;
	tree->task_ns = task_ns;
	return tree;
}

Tree *tree_to_rank(const Profile *profile, const Query *query)
{
	return query_adds_tasks(query) ? tree_with_tasks(profile) :
					 tree_new(profile, query->metric, query->idle);
}

Tree *tree_with_costs(const Profile *profile, bool show_idle, uint64_t *costs)
{
	Tree *tree = build_nodes(profile, show_idle, costs, true);

	runs_each(tree, add_run, tree);
	subtract_children(tree);
	return tree;
}

Tree *tree_new_bare(const Profile *profile)
{
	return build_nodes(profile, false, costs_of(profile, METRIC_WALL, false), false);
}

void tree_free(Tree *tree)
{
	array_each(Node, node, tree->nodes)
		g_free(node->timing);
	g_array_unref(tree->nodes);
	g_free(tree->sample_nodes);
	g_free(tree->run_nodes);
	g_free(tree->sample_costs);
	g_clear_pointer(&tree->run_lengths, g_array_unref);
	g_free(tree);
}

// For each frame, a small number that those of one function share.
static uint32_t *number_functions(const Dict *dict)
{
	uint32_t *numbers = g_new(uint32_t, dict->frames.count);
	Intern keys;

	intern_init(&keys, sizeof(uint64_t));
	for (uint32_t i = 0; i < dict->frames.count; i++)
		numbers[i] = intern_add(&keys, &(uint64_t){ function_key(dict, i) });
	intern_clear(&keys);
	return numbers;
}

// Depth first, without recursion: a stack can be thousands deep.
uint32_t *tree_outermost(const Tree *tree)
{
	const Dict *dict = tree->profile->dict;
	uint32_t *outermost = g_new0(uint32_t, tree->nodes->len);
	g_autofree uint32_t *functions = number_functions(dict);
	g_autofree uint32_t *on_path = g_new0(uint32_t, dict->frames.count + 1); // by function

	for (uint32_t at = tree_node(tree, 0)->first_child; at;) {
		uint32_t *first = &on_path[functions[tree_node(tree, at)->frame]];
		outermost[at] = *first = *first ?: at;

		uint32_t next = tree_node(tree, at)->first_child;
		for (; !next && at; at = tree_node(tree, at)->parent) {
			if (outermost[at] == at)
				on_path[functions[tree_node(tree, at)->frame]] = 0;
			next = tree_node(tree, at)->next_sibling;
		}
		at = next;
	}
	return outermost;
}

uint32_t tree_find(const Tree *tree, uint32_t process, uint32_t stack)
{
	const Dict *dict = tree->profile->dict;
	g_autoptr(GArray) frames = array_new(uint32_t);
	uint32_t at = tree_node(tree, 0)->first_child;

	while (at && tree_node(tree, at)->process != process)
		at = tree_node(tree, at)->next_sibling;
	dict_stack_frames(dict, stack, frames);
	for (guint i = 0; at && i < frames->len; i++) {
		uint64_t key = function_key(dict, g_array_index(frames, uint32_t, i));
		at = tree_node(tree, at)->first_child;
		while (at && function_key(dict, tree_node(tree, at)->frame) != key)
			at = tree_node(tree, at)->next_sibling;
	}
	return at;
}

void tree_path(const Tree *tree, uint32_t index, GArray *path)
{
	g_array_set_size(path, MAX(tree_node(tree, index)->depth, 1) - 1);
	for (guint i = path->len; i-- > 0; index = tree_node(tree, index)->parent)
		g_array_index(path, uint32_t, i) = index;
}
