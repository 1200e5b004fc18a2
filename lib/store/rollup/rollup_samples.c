// The longest waits stay as they were. Other samples are summed by stack, and the light stacks are
// thinned out.
#include "store/rollup/downsample.h"
#include "store/rollup/rollup_job.h"

#include "base/clock.h"

#include <math.h>

#define SUMS 1000
#define WAITS 128
#define WAITS_EACH 16
// What a sum's samples must have in common.
#define SHARED_FLAGS                                                                               \
	(SAMPLE_SOFTIRQ | SAMPLE_UNINTERRUPTIBLE | SAMPLE_INCOMPLETE | SAMPLE_JOIN | SAMPLE_LOST | \
	 SAMPLE_UNKNOWN_RUNTIME | SAMPLE_PARTIAL_SCRIPT | SAMPLE_THROTTLED | SAMPLE_TIMER |        \
	 SAMPLE_ASTRAY)

// What a wait's last part knows best.
#define LATEST_FLAGS (SAMPLE_OPEN | SAMPLE_BY_INTERRUPT | SAMPLE_OWN_PEER | SAMPLE_OTHER_END)

// Samples whose total stays exact.
typedef struct {
	Span span;
	uint32_t thread;
	uint8_t kind, is_idle, in_syscall, is_lost;
	uint32_t metric, unused;
} Stratum;

typedef struct {
	uint32_t stratum, stack, facts, flags;
} Key;

typedef struct {
	RollupJob *job;
	Intern strata, keys, facts;
	GArray *items;	      // Item, for each key
	uint32_t *order;      // for each node, its place in a walk of the tree
	GHashTable *episodic; // ID(thread id)
	uint32_t *thresholds; // for each thread of the result, the highest
} Summer;

typedef struct {
	Sample sample;
	uint32_t node;
} Wait;

// A sum from an earlier rollup is in an episode only if all of it is.
static Span span_for(const Summer *summer, const Sample *sample)
{
	const RollupJob *job = summer->job;
	uint64_t id = dict_thread(job->source->dict, sample->thread)->id;

	if (g_hash_table_contains(summer->episodic, ID(id)))
		array_each(const Episode, episode, job->episodes)
			if (episode->thread_id == id &&
			    span_holds(episode->span, sample->time_ns) &&
			    sample_end(sample) <= episode->span.end_ns)
				return episode->span;
	return job->out->window;
}

static void add_to_sum(Summer *summer, const Sample *sample, uint32_t node)
{
	RollupJob *job = summer->job;
	Stratum stratum = { span_for(summer, sample),
			    job->threads[sample->thread],
			    sample->kind,
			    !!(sample->flags & SAMPLE_IDLE),
			    !!sample->syscall,
			    !!(sample->flags & SAMPLE_LOST),
			    sample->metric };
	Key key = { intern_add(&summer->strata, &stratum), dictmap_stack(job->map, sample->stack),
		    sample_intern_facts(sample, FACT_IN_SUMS, job->map, &summer->facts),
		    sample->flags & SHARED_FLAGS };
	uint32_t index = intern_add(&summer->keys, &key);
	Item *item = array_slot(summer->items, Item, index);

	item->id = index;
	item->group = key.stratum;
	item->order = summer->order[node];
	item->weight += sample->weight;
	item->count += sample_count(sample);
	item->variance += sample_variance(sample);
	if (sample->kind == SAMPLE_BLOCKED && !stratum.is_idle)
		summer->thresholds[stratum.thread] = MAX(summer->thresholds[stratum.thread],
							 sample->threshold_us);
}

static void write_sums(Summer *summer)
{
	downsample(summer->items, SUMS * summer->job->scale);
	array_each(const Item, item, summer->items) {
		const Key *key = intern_get(&summer->keys, item->id);
		const Stratum *stratum = intern_get(&summer->strata, key->stratum);
		Sample sum = { .time_ns = stratum->span.start_ns,
			       .weight = item->weight,
			       .waited_ns = MAX(span_length(stratum->span), 1),
			       .thread = stratum->thread,
			       .stack = key->stack,
			       .threshold_us = summer->thresholds[stratum->thread],
			       .count = MIN(item->count, UINT32_MAX),
			       .noise_us = (uint32_t)fmin(sqrt(item->variance) / MICROSECOND,
							  UINT32_MAX),
			       .flags = key->flags | SAMPLE_SUM | SAMPLE_ROLLED,
			       .kind = stratum->kind,
			       .metric = stratum->metric };
		sample_set_facts(&sum, intern_get(&summer->facts, key->facts));
		g_array_append_val(summer->job->out->samples, sum);
	}
}

static void keep(RollupJob *job, Sample sample)
{
	sample.thread = job->threads[sample.thread];
	sample_map(&sample, job->map);
	sample.flags = (sample.flags & ~SAMPLE_MARKS) | SAMPLE_ROLLED;
	g_array_append_val(job->out->samples, sample);
}

// Each chunk holds its own part of a long wait. latest has each thread's last row, from 1.
static void add_wait(GArray *waits, GHashTable *latest, const Sample *sample, uint32_t node)
{
	size_t row = idmap_get(latest, sample->thread);
	Sample *last = row ? &g_array_index(waits, Wait, row - 1).sample : NULL;

	if (last && sample->flags & SAMPLE_CONTINUES && sample_end(last) == sample->time_ns &&
	    last->kind == sample->kind && last->stack == sample->stack &&
	    last->task_id == sample->task_id) {
		last->weight += sample->weight;
		last->flags = (last->flags & ~LATEST_FLAGS) | (sample->flags & LATEST_FLAGS);
		last->peer = sample->peer;
		last->reason = sample->reason;
		return;
	}
	g_array_append_vals(waits, &(Wait){ *sample, node }, 1);
	g_hash_table_insert(latest, ID(sample->thread), ID(waits->len));
}

static int by_length(const void *left, const void *right)
{
	const Sample *a = left, *b = right;
	return COMPARE(b->waited_ns + b->weight, a->waited_ns + a->weight);
}

// A wait at the edge is kept too, so that a long one stays whole from one rollup to the next.
static void keep_longest(Summer *summer, GArray *waits)
{
	RollupJob *job = summer->job;
	g_autoptr(GHashTable) taken = idmap_new(NULL);
	Span window = job->out->window;
	size_t room = WAITS * job->scale;

	g_array_sort(waits, by_length);
	array_each(const Wait, wait, waits) {
		const Sample *sample = &wait->sample;
		bool is_long = room && !(sample->flags & SAMPLE_IDLE) &&
			       take_turn(taken, tree_node(job->tree, wait->node)->process,
					 WAITS_EACH * job->scale);
		room -= is_long;
		if (is_long || sample->time_ns <= window.start_ns ||
		    sample_end(sample) >= window.end_ns)
			keep(job, *sample);
		else
			add_to_sum(summer, sample, wait->node);
	}
}

static uint32_t *walk_order(const Tree *tree)
{
	uint32_t *order = g_new0(uint32_t, tree->nodes->len), place = 0;

	for (uint32_t at = tree_next(tree, 0); at; at = tree_next(tree, at))
		order[at] = place++;
	return order;
}

static void sort_samples(Summer *summer, GArray *waits)
{
	RollupJob *job = summer->job;
	g_autoptr(GHashTable) latest = idmap_new(NULL);

	for (guint i = 0; i < job->source->samples->len; i++) {
		const Sample *sample = &g_array_index(job->source->samples, Sample, i);
		if (sample->flags & SAMPLE_SPAN)
			add_wait(waits, latest, sample, job->tree->sample_nodes[i]);
		else if (sample->kind == SAMPLE_SPAWN &&
			 g_hash_table_contains(job->kept, ID(sample->peer.id)))
			keep(job, *sample);
		else if (sample->weight)
			add_to_sum(summer, sample, job->tree->sample_nodes[i]);
	}
}

void rollup_samples(RollupJob *job)
{
	g_autoptr(GArray) waits = array_new(Wait);
	g_autoptr(GArray) items = array_new(Item);
	g_autoptr(GHashTable) episodic = idmap_new(NULL);
	g_autofree uint32_t *order = walk_order(job->tree);
	g_autofree uint32_t *thresholds = g_new0(uint32_t, job->out->dict->threads.count);
	Summer summer = { job, .items = items, .order = order, .episodic = episodic,
			  .thresholds = thresholds };

	array_each(const Episode, episode, job->episodes)
		g_hash_table_add(episodic, ID(episode->thread_id));
	intern_init(&summer.strata, sizeof(Stratum));
	intern_init(&summer.keys, sizeof(Key));
	intern_init(&summer.facts, sizeof(FactValues));
	sort_samples(&summer, waits);
	keep_longest(&summer, waits);
	write_sums(&summer);
	intern_clear(&summer.strata);
	intern_clear(&summer.keys);
	intern_clear(&summer.facts);
}
