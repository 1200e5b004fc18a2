#include "analysis/slow.h"

#include "analysis/runs.h"
#include "analysis/thresholds.h"

#include <math.h>

// Runs that ended and never idled.
typedef struct {
	Histogram seen, lasted;	  // conservative and aggressive
	uint64_t count, repeated; // all, and those that a later tick saw again
	uint64_t longest_ns;
} UsualRuns;

typedef struct {
	const Tree *tree;
	const bool *wanted;
	uint64_t floor_ns;
	GHashTable *own, *steps; // ID(node) to the UsualRuns of its runs, and of its callees'
	GArray *candidates;	 // SlowRun
} SlowFinder;

static bool is_user_call(const Tree *tree, uint32_t node)
{
	return tree_node(tree, node)->depth > 2 &&
	       !(tree_frame(tree, node)->flags & (FRAME_KERNEL | FRAME_MARKER));
}

static bool could_be_slow(const SlowFinder *finder, uint32_t node)
{
	return node_timing(tree_node(finder->tree, node))->longest_ns[CONSERVATIVE] >=
	       finder->floor_ns;
}

// Its waits can show a run twice within microseconds, which says nothing of its tail.
static void count_run(const SlowFinder *finder, GHashTable *by_node, uint32_t node, const Run *run)
{
	UsualRuns *usual = g_hash_table_lookup(by_node, ID(node));

	if (!usual)
		g_hash_table_insert(by_node, ID(node), usual = g_new0(UsualRuns, 1));
	usual->count += run->count;
	usual->repeated += 2 * run->ns[CONSERVATIVE] >= finder->tree->profile->period_ns ?
				   run->count :
				   0;
	usual->longest_ns = MAX(usual->longest_ns, run->ns[AGGRESSIVE]);
	usual->seen.counts[histogram_bucket(run->ns[CONSERVATIVE] / LENGTH_UNIT_NS)] += run->count;
	usual->lasted.counts[histogram_bucket(run->ns[AGGRESSIVE] / LENGTH_UNIT_NS)] += run->count;
}

static void gather(void *context, uint32_t node, const Run *run)
{
	SlowFinder *finder = context;
	uint32_t caller = tree_node(finder->tree, node)->parent;

	if (run->flags & RUN_IDLE || !is_user_call(finder->tree, node))
		return;
	if (could_be_slow(finder, node))
		count_run(finder, finder->own, node, run);
	if (could_be_slow(finder, caller))
		count_run(finder, finder->steps, caller, run);
	if (run->ns[CONSERVATIVE] >= finder->floor_ns && !(run->flags & RUN_SUM))
		g_array_append_vals(
			finder->candidates,
			&(SlowRun){ *run, node, 0,
				    dict_thread(finder->tree->profile->dict, run->thread)->id },
			1);
}

static uint64_t percentile_ns(const UsualRuns *usual, const Histogram *histogram, double share)
{
	return LENGTH_UNIT_NS *
	       histogram_percentile(histogram, share, usual->longest_ns / LENGTH_UNIT_NS);
}

// Calls shorter than a period are mostly seen once. How often the next sample finds one still
// going, or another that looks the same, then gives the tail.
static bool is_outlier(const SlowFinder *finder, const UsualRuns *usual, const Run *run)
{
	if (!usual || usual->count <= MIN_USUAL_RUNS)
		return false;
	double count = (double)usual->count;
	double again = MIN(((double)usual->repeated + 1) / (count + 1), MAX_REPEAT_CHANCE);
	double scale =
		MAX((double)finder->tree->profile->period_ns / -log(again),
		    (double)percentile_ns(usual, &usual->seen, TAIL_SHARE) / -log(1 - TAIL_SHARE));
	return (double)run->ns[CONSERVATIVE] > scale * (log(count) + SLOW_LOG_ODDS);
}

static bool judge(const SlowFinder *finder, SlowRun *stall)
{
	uint32_t caller = tree_node(finder->tree, stall->node)->parent;
	const UsualRuns *usual = g_hash_table_lookup(finder->own, ID(stall->node));
	bool is_wanted = !finder->wanted || finder->wanted[stall->node];

	// A loop that never leaves the CPU looks like one run. A rare long step in it is a stall.
	if (usual->count <= MIN_USUAL_RUNS || !is_wanted) {
		stall->among_steps = true;
		is_wanted |= finder->wanted && finder->wanted[caller];
		usual = usual->count <= MIN_USUAL_RUNS ?
				g_hash_table_lookup(finder->steps, ID(caller)) :
				NULL;
	}
	if (!is_wanted || !is_outlier(finder, usual, &stall->run))
		return false;
	stall->usual_runs = usual->count - 1;
	stall->usual_ns = percentile_ns(usual, &usual->lasted, 0.5);
	return true;
}

typedef struct {
	const Tree *tree;
	GHashTable *by_caller; // ID(node) to a GPtrArray of the StepsAround of its slow steps
} StepCounter;

typedef struct {
	SlowRun slow;
	uint64_t before, after;
} StepsAround;

// A rollup does not say when its usual runs were, so there they count for both sides.
static void count_around(void *context, uint32_t node, const Run *run)
{
	const StepCounter *counter = context;
	const GPtrArray *steps = g_hash_table_lookup(counter->by_caller,
						     ID(tree_node(counter->tree, node)->parent));

	for (guint i = 0; steps && i < steps->len; i++) {
		StepsAround *step = steps->pdata[i];
		if (run->thread != step->slow.run.thread)
			continue;
		bool is_sum = run->flags & RUN_SUM;
		step->before += is_sum || run->start_ns < step->slow.run.start_ns ? run->count : 0;
		step->after += is_sum || run->start_ns > step->slow.run.start_ns ? run->count : 0;
	}
}

static void drop_first_and_last_steps(const Tree *tree, GArray *slow_runs)
{
	g_autoptr(GHashTable) by_caller = idmap_new((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GArray) all = array_new(StepsAround);

	array_each(const SlowRun, slow, slow_runs)
		g_array_append_vals(all, &(StepsAround){ *slow }, 1);
	array_each(StepsAround, step, all) {
		void *caller = ID(tree_node(tree, step->slow.node)->parent);
		if (step->slow.among_steps && !g_hash_table_contains(by_caller, caller))
			g_hash_table_insert(by_caller, caller, g_ptr_array_new());
		if (step->slow.among_steps)
			g_ptr_array_add(g_hash_table_lookup(by_caller, caller), step);
	}
	if (g_hash_table_size(by_caller))
		runs_each(tree, count_around, &(StepCounter){ tree, by_caller });
	g_array_set_size(slow_runs, 0);
	array_each(const StepsAround, step, all)
		if (!step->slow.among_steps || MIN(step->before, step->after) >= MIN_STEPS_AROUND)
			g_array_append_val(slow_runs, step->slow);
}

static Span span_of(const SlowRun *slow)
{
	return (Span){ slow->run.start_ns,
		       slow->run.start_ns + (int64_t)slow->run.ns[CONSERVATIVE] + 1 };
}

// A caller comes before its callees.
static int by_thread_and_time(const void *left, const void *right)
{
	const SlowRun *a = left, *b = right;

	return COMPARE(a->thread_id, b->thread_id)		 ?:
		       COMPARE(a->run.start_ns, b->run.start_ns) ?:
								   COMPARE(a->node, b->node);
}

static int by_length(const void *left, const void *right)
{
	const SlowRun *a = left, *b = right;
	return COMPARE(b->run.ns[CONSERVATIVE], a->run.ns[CONSERVATIVE]);
}

static GArray *outermost_of(GArray *slow_runs)
{
	GArray *kept = array_new(SlowRun);
	const SlowRun *last = NULL;

	g_array_sort(slow_runs, by_thread_and_time);
	array_each(const SlowRun, slow, slow_runs)
		if (!last || last->thread_id != slow->thread_id ||
		    slow->run.start_ns >= span_of(last).end_ns - 1)
			g_array_append_vals(kept, last = slow, 1);
	g_array_sort(kept, by_length);
	for (guint i = 0; i < kept->len; i++)
		g_array_index(kept, SlowRun, i).index = i;
	return kept;
}

// Returns how many stretches of time that leaves out.
static size_t drop_unsure(GArray *slow_runs)
{
	g_autoptr(GArray) unsure = array_new(SlowRun);
	guint kept = 0;

	array_each(const SlowRun, slow, slow_runs)
		if (slow->run.flags & RUN_MAY_BE_MANY)
			g_array_append_vals(unsure, slow, 1);
		else
			g_array_index(slow_runs, SlowRun, kept++) = *slow;
	g_array_set_size(slow_runs, kept);
	g_autoptr(GArray) stretches = outermost_of(unsure);
	return stretches->len;
}

GArray *slow_find(const Tree *tree, const bool *wanted, size_t *unsure_count)
{
	g_autoptr(GHashTable) own = idmap_new(g_free);
	g_autoptr(GHashTable) steps = idmap_new(g_free);
	g_autoptr(GArray) candidates = array_new(SlowRun);
	g_autoptr(GArray) slow_runs = array_new(SlowRun);
	SlowFinder finder = { tree,
			      wanted,
			      MAX(MIN_SLOW_PERIODS * tree->profile->period_ns,
				  wanted ? MIN_NAMED_SLOW_NS : MIN_SLOW_NS),
			      own,
			      steps,
			      candidates };

	runs_each(tree, gather, &finder);
	array_each(SlowRun, stall, candidates)
		if (judge(&finder, stall))
			g_array_append_vals(slow_runs, stall, 1);
	drop_first_and_last_steps(tree, slow_runs);
	*unsure_count = drop_unsure(slow_runs);
	return outermost_of(slow_runs);
}

bool slow_can_judge(const Tree *tree, const bool *wanted)
{
	g_autofree uint64_t *steps = g_new0(uint64_t, tree->nodes->len);

	for (guint i = 1; i < tree->nodes->len; i++)
		if (tree_node(tree, i)->cost && is_user_call(tree, i))
			steps[tree_node(tree, i)->parent] += node_timing(tree_node(tree, i))->runs;
	for (guint i = 1; i < tree->nodes->len; i++) {
		uint32_t caller = tree_node(tree, i)->parent;
		if (steps[caller] > MIN_USUAL_RUNS && (!wanted || wanted[i] || wanted[caller]))
			return true;
	}
	return false;
}

static bool is_below(const Tree *tree, uint32_t node, uint32_t above)
{
	while (node > above)
		node = tree_node(tree, node)->parent;
	return node == above;
}

// in_order is sorted by thread and time.
static uint64_t cost_within(const Tree *tree, guint index, const GArray *in_order, uint32_t *run)
{
	Sample sample = g_array_index(tree->profile->samples, Sample, index);
	SlowRun key = { { sample.time_ns },
			UINT32_MAX,
			0,
			dict_thread(tree->profile->dict, sample.thread)->id };
	const SlowRun *all = (const SlowRun *)in_order->data;
	guint low = 0;

	for (guint high = in_order->len; low < high;) {
		guint middle = (low + high) / 2;
		if (by_thread_and_time(&all[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	const SlowRun *slow = low ? &all[low - 1] : NULL;
	*run = slow ? slow->index : 0;
	return slow && slow->thread_id == key.thread_id &&
			       is_below(tree, tree->sample_nodes[index], slow->node) &&
			       sample_clip(&sample, span_of(slow)) ?
		       sample.weight :
		       0;
}

// A tick that comes late stands for all the time since the last, although the CPU may have been
// taken from the whole machine, as a hypervisor does.
static uint64_t witnessed_ns(const Profile *profile, const Sample *sample, uint64_t ns)
{
	return sample->kind == SAMPLE_CPU ?
		       MIN(ns, MAX_TICK_PERIODS * profile->period_ns * sample_count(sample)) :
		       ns;
}

size_t slow_drop_pauses(const Tree *tree, GArray *slow_runs)
{
	g_autoptr(GArray) in_order = g_array_copy(slow_runs);
	g_autofree uint64_t *seen_ns = g_new0(uint64_t, slow_runs->len + 1);
	guint kept = 0;

	g_array_sort(in_order, by_thread_and_time);
	for (guint i = 0; slow_runs->len && i < tree->profile->samples->len; i++) {
		const Sample *sample = &g_array_index(tree->profile->samples, Sample, i);
		uint32_t run;
		uint64_t ns = cost_within(tree, i, in_order, &run);
		seen_ns[run] += witnessed_ns(tree->profile, sample, ns);
	}
	array_each(const SlowRun, slow, slow_runs) {
		SlowRun copy = *slow;
		copy.index = kept;
		if ((double)seen_ns[slow->index] >=
		    MIN_SAMPLED_SHARE * (double)slow->run.ns[CONSERVATIVE])
			g_array_index(slow_runs, SlowRun, kept++) = copy;
	}
	g_array_set_size(slow_runs, kept);
	return in_order->len - kept;
}

static void take_off_usual(Tree *slow, const Tree *whole, const GArray *slow_runs)
{
	g_autofree double *shares = g_new0(double,
					   whole->nodes->len); // slow runs for each usual one

	array_each(const SlowRun, run, slow_runs)
		shares[run->node] += run->among_steps ? 0 : 1 / (double)run->usual_runs;
	for (guint i = 1; i < whole->nodes->len; i++) {
		Node *node = tree_node(slow, i);
		shares[i] += shares[node->parent];
		double usual = shares[i] * (double)(tree_node(whole, i)->own_cost - node->own_cost);
		node_scale_own(node, MAX(1 - usual / (double)MAX(node->own_cost, 1), 0));
	}
	tree_add_up_costs(slow);
}

Tree *slow_tree(const Tree *tree, const GArray *slow_runs, bool show_idle, uint32_t *sample_runs)
{
	g_autoptr(GArray) in_order = g_array_copy((GArray *)slow_runs);
	uint64_t *costs = g_new0(uint64_t, tree->profile->samples->len);

	g_array_sort(in_order, by_thread_and_time);
	for (guint i = 0; i < tree->profile->samples->len; i++)
		costs[i] = tree->sample_costs[i] ? cost_within(tree, i, in_order, &sample_runs[i]) :
						   0;
	Tree *slow = tree_with_costs(tree->profile, show_idle, costs);
	take_off_usual(slow, tree, slow_runs);
	return slow;
}
