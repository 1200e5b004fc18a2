#include "sourcecode/costs.h"

#include "classify/namesakes.h"

// Lines or functions, while they are summed.
typedef struct {
	GArray *rows;
	Intern keys;
	uint32_t *of_frame;
	GArray *last_stack;	// for each row, the one that it counted last
	GHashTable *line_costs; // ID(row and line), to find a row's costliest line
} Sums;

static Sums sums_begin(const Dict *dict)
{
	Sums sums = { g_array_set_size(array_new(CodeCost), 1),
		      .of_frame = g_new0(uint32_t, dict->frames.count),
		      .last_stack = array_new(uint32_t), .line_costs = idmap_new(NULL) };

	intern_init(&sums.keys, 2 * sizeof(uint64_t));
	return sums;
}

static GArray *sums_end(Sums *sums)
{
	intern_clear(&sums->keys);
	g_free(sums->of_frame);
	g_hash_table_unref(sums->line_costs);
	g_array_unref(sums->last_stack);
	return sums->rows;
}

typedef struct {
	const Dict *dict;
	const uint32_t *files;
	Sums lines, functions;
	Intern call_keys;
	GArray *calls, *call_stacks;
} Counter;

static uint32_t row_of(const Counter *counter, Sums *sums, uint32_t index)
{
	const Frame *frame = dict_frame(counter->dict, index);
	uint64_t line = sums == &counter->lines && counter->files[index] ? frame->line : 0;
	uint64_t key[] = { line ? 0 : function_key(counter->dict, index) + 1,
			   line << 32 | counter->files[index] };

	return sums->of_frame[index] = sums->of_frame[index] ?: intern_add(&sums->keys, key);
}

static void amount_add(Amount *to, const Amount *amount)
{
	to->all += amount->all;
	for (int state = 0; state < STATE_COUNT; state++)
		to->by_state[state] += amount->by_state[state];
}

static bool is_new_in(GArray *last_stack, uint32_t row, uint32_t stack)
{
	uint32_t *last = array_slot(last_stack, uint32_t, row);
	bool is_new = *last != stack;

	*last = stack;
	return is_new;
}

static uint64_t line_key(const Counter *counter, uint32_t row, uint32_t frame)
{
	return (uint64_t)row << 32 | dict_frame(counter->dict, frame)->line;
}

static uint32_t count_frame(const Counter *counter, Sums *sums, uint32_t frame, uint32_t stack,
			    const Amount *amount)
{
	uint32_t index = row_of(counter, sums, frame);
	CodeCost *row = array_slot(sums->rows, CodeCost, index);

	if (!is_new_in(sums->last_stack, index, stack))
		return index;
	// The leaf comes first.
	if (dict_stack(counter->dict, stack)->frame == frame)
		amount_add(&row->own, amount);
	amount_add(&row->total, amount);
	idmap_add(sums->line_costs, line_key(counter, index, frame), amount->all);
	if (!row->frame ||
	    idmap_get(sums->line_costs, line_key(counter, index, frame)) >
		    idmap_get(sums->line_costs, line_key(counter, index, row->frame)))
		row->frame = frame;
	row->file = counter->files[frame];
	return index;
}

static void count_stack(Counter *counter, uint32_t stack, const Amount *amount)
{
	uint32_t callee = 0;

	for (uint32_t at = stack; at; at = dict_stack(counter->dict, at)->parent) {
		uint32_t frame = dict_stack(counter->dict, at)->frame;
		uint32_t line = count_frame(counter, &counter->lines, frame, stack, amount);
		uint32_t caller = count_frame(counter, &counter->functions, frame, stack, amount);
		uint32_t index = callee ? intern_add(&counter->call_keys,
						     (uint32_t[]){ line, caller, callee, 0 }) :
					  0;
		if (index && is_new_in(counter->call_stacks, index, stack)) {
			CallCost *call = array_slot(counter->calls, CallCost, index);
			*call = (CallCost){ frame, caller, callee, call->cost + amount->all };
		}
		callee = caller;
	}
}

// For each stack. Caller frees.
static Amount *stack_amounts(const Tree *tree, uint32_t node)
{
	Amount *amounts = g_new0(Amount, tree->profile->dict->stacks.count);
	g_autofree bool *is_below = g_new0(bool, tree->nodes->len);

	for (guint i = node; i < tree->nodes->len; i++)
		is_below[i] = i == node || is_below[tree_node(tree, i)->parent];
	for (guint i = 0; i < tree->profile->samples->len; i++) {
		const Sample *sample = &g_array_index(tree->profile->samples, Sample, i);
		uint64_t cost = is_below[tree->sample_nodes[i]] ? tree->sample_costs[i] : 0;
		amounts[sample->stack].all += cost;
		if (sample_state(sample) < STATE_COUNT)
			amounts[sample->stack].by_state[sample_state(sample)] += cost;
	}
	return amounts;
}

static void count_runs(const Sums *functions, const Tree *tree)
{
	g_autofree uint32_t *outermost = tree_outermost(tree);

	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		if (outermost[i] != i || !node->cost || !functions->of_frame[node->frame])
			continue;
		CodeCost *row = &g_array_index(functions->rows, CodeCost,
					       functions->of_frame[node->frame]);
		row->runs += node_timing(node)->runs;
		row->cut_runs += node_timing(node)->cut_runs;
		for (int estimate = 0; estimate < ESTIMATES; estimate++) {
			row->latency_ns[estimate] += node_timing(node)->latency_ns[estimate];
			row->longest_ns[estimate] = MAX(row->longest_ns[estimate],
							node_timing(node)->longest_ns[estimate]);
		}
	}
}

static int by_cost(const void *a, const void *b)
{
	return COMPARE(((const CallCost *)b)->cost, ((const CallCost *)a)->cost);
}

CodeCosts *code_costs_new(const Tree *tree, const uint32_t *files, uint32_t node)
{
	const Dict *dict = tree->profile->dict;
	g_autofree Amount *amounts = stack_amounts(tree, node);
	g_autoptr(GArray) call_stacks = array_new(uint32_t);
	Counter counter = { dict,
			    files,
			    sums_begin(dict),
			    sums_begin(dict),
			    .calls = array_new(CallCost),
			    .call_stacks = call_stacks };

	intern_init(&counter.call_keys, 4 * sizeof(uint32_t));
	for (uint32_t stack = 1; stack < dict->stacks.count; stack++)
		if (amounts[stack].all)
			count_stack(&counter, stack, &amounts[stack]);
	intern_clear(&counter.call_keys);
	if (!node)
		count_runs(&counter.functions, tree);
	if (counter.calls->len)
		g_array_remove_index_fast(counter.calls, 0);
	g_array_sort(counter.calls, by_cost);
	CodeCosts costs = { sums_end(&counter.lines), sums_end(&counter.functions), counter.calls };
	return g_memdup2(&costs, sizeof(costs));
}

void code_costs_free(CodeCosts *costs)
{
	g_array_unref(costs->lines);
	g_array_unref(costs->functions);
	g_array_unref(costs->calls);
	g_free(costs);
}

static int by_own(const void *left, const void *right)
{
	const CodeCost *a = left, *b = right;
	return COMPARE(b->own.all, a->own.all) ?: COMPARE(b->total.all, a->total.all);
}

GArray *costliest_lines(const Tree *tree, const uint32_t *files)
{
	g_autoptr(CodeCosts) costs = code_costs_new(tree, files, 0);

	g_array_sort(g_array_remove_index_fast(costs->lines, 0), by_own);
	return g_array_ref(costs->lines);
}
