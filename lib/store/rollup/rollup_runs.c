// Runs cannot be inferred from sums, so a rollup stores them: each thread's longest of a function
// as it was, and the others as a histogram.
#include "store/rollup/rollup_job.h"

#include <math.h>

#define RUN_ROWS 3000
#define EPISODES 32
#define EPISODES_EACH 4

typedef struct {
	uint32_t node, thread, bucket, flags;
} Key;

typedef struct {
	uint32_t node;
	Run run; // for a sum, ns are totals until it is written
} Row;

// A node's runs, by their conservative lengths.
typedef struct {
	uint64_t count, total_ns;
	// The longest of those that ended and never idled.
	int64_t start_ns;
	uint64_t longest_ns;
	uint32_t thread;
	uint32_t place; // among the nodes that may get rows, from 1
	// Threads that get rows of their own. Runs come mostly in the order of those ids, and any
	// others are not counted.
	uint32_t threads;
	uint64_t last_thread_id;
} Survey;

typedef struct {
	RollupJob *job;
	Survey *surveys;
	Intern keys;
	GArray *keyed, *others; // Row
} Collector;

static void count_thread(const RollupJob *job, Survey *survey, const Run *run)
{
	const Thread *thread = dict_thread(job->out->dict, job->threads[run->thread]);

	if (!run->count || thread->flags & THREAD_MERGED || thread->id <= survey->last_thread_id)
		return;
	survey->threads++;
	survey->last_thread_id = thread->id;
}

static void survey_run(void *context, uint32_t node, const Run *run)
{
	Collector *collector = context;
	Survey *survey = &collector->surveys[node];

	count_thread(collector->job, survey, run);
	survey->count += run->count;
	survey->total_ns += run->count * run->ns[CONSERVATIVE];
	if (run->flags & (RUN_SUM | RUN_IDLE | RUN_AT_START | RUN_CUT) ||
	    run->ns[CONSERVATIVE] <= survey->longest_ns)
		return;
	survey->start_ns = run->start_ns;
	survey->longest_ns = run->ns[CONSERVATIVE];
	survey->thread = run->thread;
}

static Run *slot(Collector *collector, Key key)
{
	uint32_t index = intern_add(&collector->keys, &key);
	Row *row = array_slot(collector->keyed, Row, index);

	row->node = key.node;
	return &row->run;
}

static void add_to_histogram(Collector *collector, uint32_t node, const Run *run)
{
	uint32_t flags = RUN_SUM | (run->flags & (RUN_CUT | RUN_IDLE | RUN_MAY_BE_JOINED));
	Run *sum = slot(collector, (Key){ node, run->thread,
					  histogram_bucket(run->ns[AGGRESSIVE] >> 7), flags });

	sum->thread = run->thread;
	sum->flags = flags;
	sum->count += run->count;
	for (int estimate = 0; estimate < ESTIMATES; estimate++)
		sum->ns[estimate] += run->count * run->ns[estimate];
}

static void collect(void *context, uint32_t node, const Run *found)
{
	Collector *collector = context;
	const RollupJob *job = collector->job;
	Run run = *found;

	run.thread = job->threads[run.thread];
	if (dict_thread(job->out->dict, run.thread)->flags & THREAD_MERGED)
		run.flags &= ~(RUN_AT_START | RUN_AT_END);
	if (run.flags & (RUN_AT_START | RUN_AT_END)) { // To be joined with its other parts.
		g_array_append_vals(collector->others, &(Row){ node, run }, 1);
		return;
	}
	Run *longest = slot(collector, (Key){ node, run.thread });
	if (!(run.flags & RUN_SUM) && run.ns[CONSERVATIVE] > longest->ns[CONSERVATIVE]) {
		Run shorter = *longest;
		*longest = run;
		run = shorter;
	}
	if (run.count)
		add_to_histogram(collector, node, &run);
}

static void survey_and_collect(void *collector, uint32_t node, const Run *run)
{
	survey_run(collector, node, run);
	collect(collector, node, run);
}

static void collect_if_chosen(void *collector, uint32_t node, const Run *run)
{
	if (((Collector *)collector)->surveys[node].place)
		collect(collector, node, run);
}

// Of equals, the caller comes first.
static int by_excess(const void *left, const void *right)
{
	const Episode *a = left, *b = right;
	return COMPARE(b->excess_ns, a->excess_ns) ?: COMPARE(a->node, b->node);
}

static bool overlaps_any(const GArray *episodes, const Episode *candidate)
{
	array_each(const Episode, episode, episodes)
		if (episode->thread_id == candidate->thread_id &&
		    span_length(span_clip(episode->span, candidate->span)))
			return true;
	return false;
}

static Episode episode_of(const RollupJob *job, uint32_t node, const Survey *survey)
{
	uint64_t ns = survey->longest_ns;
	uint64_t usual = (survey->total_ns - ns) / MAX(survey->count - 1, 1);

	return (Episode){ { survey->start_ns, survey->start_ns + (int64_t)ns + 1 },
			  dict_thread(job->source->dict, survey->thread)->id,
			  node,
			  ns - MIN(usual, ns) };
}

static void choose_episodes(RollupJob *job, const Survey *surveys)
{
	g_autoptr(GArray) candidates = array_new(Episode);
	g_autoptr(GHashTable) taken = idmap_new(NULL);

	for (guint i = 1; i < job->tree->nodes->len; i++)
		if (surveys[i].longest_ns)
			g_array_append_vals(candidates,
					    (Episode[]){ episode_of(job, i, &surveys[i]) }, 1);
	g_array_sort(candidates, by_excess);
	array_each(const Episode, candidate, candidates)
		if (job->episodes->len < EPISODES * job->scale &&
		    !overlaps_any(job->episodes, candidate) &&
		    take_turn(taken, tree_node(job->tree, candidate->node)->process,
			      EPISODES_EACH * job->scale))
			g_array_append_vals(job->episodes, candidate, 1);
}

// A small process gets more than its share. A caller's merit is never below its callee's.
static double *find_merits(const RollupJob *job)
{
	const Tree *tree = job->tree;
	double *merits = g_new0(double, tree->nodes->len);

	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i), *parent = tree_node(tree, node->parent);
		merits[i] = node->depth == 1 ?
				    sqrt((double)node->cost) :
				    merits[node->parent] *
					    ((double)node->cost / (double)MAX(parent->cost, 1));
	}
	array_each(const Episode, episode, job->episodes)
		for (uint32_t at = episode->node; at; at = tree_node(tree, at)->parent)
			merits[at] = INFINITY;
	return merits;
}

static int by_merit(const void *left, const void *right, void *context)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const double *merits = context;
	return COMPARE(merits[b], merits[a]) ?: COMPARE(a, b);
}

// Each takes a row for each of its threads at least, so the runs of the rest need not be collected.
static void choose_nodes(const RollupJob *job, Survey *surveys)
{
	g_autofree double *merits = find_merits(job);
	g_autoptr(GArray) nodes = array_new(uint32_t);

	for (uint32_t i = 1; i < job->tree->nodes->len; i++)
		if (surveys[i].count && merits[i] > 0)
			g_array_append_val(nodes, i);
	g_array_sort_with_data(nodes, by_merit, merits);
	for (size_t i = 0, rows = 0; i < nodes->len && rows < RUN_ROWS * job->scale; i++) {
		Survey *survey = &surveys[g_array_index(nodes, uint32_t, i)];
		survey->place = i + 1;
		rows += MAX(survey->threads, 1);
	}
}

static int by_place(const void *left, const void *right, void *context)
{
	const Row *a = left, *b = right;
	const Survey *surveys = context;
	return COMPARE(surveys[a->node].place, surveys[b->node].place);
}

static void write_row(RollupJob *job, const Row *row)
{
	StoredRun stored = { row->run, job->out->window };
	Run *run = &stored.run;

	if (!run->count)
		return;
	run->stack = dictmap_stack(job->map, tree_node(job->tree, row->node)->stack);
	run->start_ns = run->flags & RUN_SUM ? stored.span.start_ns : run->start_ns;
	for (int estimate = 0; estimate < ESTIMATES; estimate++)
		run->ns[estimate] /= run->count;
	g_array_append_val(job->out->runs, stored);
}

// A function has all its runs or none.
static void write_rows(RollupJob *job, GArray *rows, Survey *surveys)
{
	uint32_t node = 0;

	g_array_sort_with_data(rows, by_place, surveys);
	array_each(const Row, row, rows) {
		if (row->node != node && job->out->runs->len >= RUN_ROWS * job->scale)
			return;
		node = row->node;
		if (surveys[node].place)
			write_row(job, row);
	}
}

void rollup_runs(RollupJob *job)
{
	g_autoptr(GArray) keyed = array_new(Row);
	g_autoptr(GArray) rows = array_new(Row);
	g_autofree Survey *surveys = g_new0(Survey, job->tree->nodes->len);
	Collector collector = { job, surveys, .keyed = keyed, .others = rows };
	// With many nodes or threads, runs are inferred twice, so that only those of the chosen
	// nodes take memory.
	bool is_small = MAX(job->tree->nodes->len, job->out->dict->threads.count) <=
			RUN_ROWS * job->scale;

	intern_init(&collector.keys, sizeof(Key));
	if (is_small)
		runs_each(job->tree, survey_and_collect, &collector);
	else
		runs_each(job->tree, survey_run, &collector);
	choose_episodes(job, surveys);
	choose_nodes(job, surveys);
	if (!is_small)
		runs_each(job->tree, collect_if_chosen, &collector);
	intern_clear(&collector.keys);
	write_rows(job, g_array_append_vals(rows, keyed->data, keyed->len), surveys);
}
