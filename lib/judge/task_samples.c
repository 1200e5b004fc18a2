// A look gives a row for each task. Those that wait alike become one sample, which goes on for as
// long as their number stays the same.
#include "judge/judging.h"

#include <math.h>

// Changes in their number within so many periods of the CPU's sampling are averaged.
#define SHORTEST_PERIODS 50

typedef struct {
	uint32_t thread, stack, facts, peer;
} Key;

typedef struct {
	Sample sample;
	uint32_t key;
	double variance; // if the tasks that are new or drawn came each by its own chance
} Sum;

typedef struct {
	Profile *chunk;
	Intern keys, facts;
	GHashTable *rows; // ID(key) to 1 plus the index of its latest sample
	GHashTable *open; // ID(key) to 1 plus its index among the sums of the look at hand
	GArray *sums;
	GArray *counts; // double: for each key, the number of its tasks at its latest look
} Summer;

// The addresses of idle clients would make a row for each.
static uint32_t key_of(Summer *summer, Sample *sample)
{
	if (sample->target == TARGET_CLIENT && reason_is_idle(sample->reason))
		sample->waiting_on = 0;
	Key key = { sample->thread, sample->stack,
		    sample_intern_facts(sample, FACT_IN_SUMS, NULL, &summer->facts),
		    hash_mix(sample->peer.stack + ((uint64_t)sample->peer.pid << 32)) };
	return intern_add(&summer->keys, &key);
}

static void take_age(Sample *sum, const Sample *part)
{
	sum->age_ms = part->age_ms;
	sum->flags = (sum->flags & ~SAMPLE_AT_LEAST) | (part->flags & SAMPLE_AT_LEAST);
}

static void add_task(Summer *summer, const TaskEvidence *task)
{
	Sample sample = task->sample;
	uint32_t key = key_of(summer, &sample);
	double ns = (double)sample.weight;

	if (!idmap_get(summer->open, key)) {
		Sum first = { sample, key };
		first.sample.weight = first.sample.count = 0;
		idmap_add(summer->open, key, g_array_append_val(summer->sums, first)->len);
	}
	Sum *sum = &g_array_index(summer->sums, Sum, idmap_get(summer->open, key) - 1);
	sum->sample.weight += sample.weight;
	sum->sample.count++;
	if (sample.age_ms > sum->sample.age_ms)
		take_age(&sum->sample, &sample);
	sum->variance += task->is_followed && sample.age_ms ? 0 : ns * ns;
}

// Tasks often come and go together, so the best measure of chance is how their number differs from
// one look to the next.
static double variance_of(Summer *summer, const Sum *sum, const Sample *last)
{
	const Sample *next = &sum->sample;
	double *count = array_slot(summer->counts, double, sum->key), ns = (double)next->waited_ns;
	double change_ns = (double)next->weight - *count * ns;

	*count = (double)next->weight / ns;
	if (last && sample_end(last) == next->time_ns)
		return change_ns * change_ns / 2;
	return next->time_ns <= summer->chunk->window.start_ns || !sum->variance ?
		       sum->variance :
		       (double)next->weight * (double)next->weight;
}

static bool goes_on(const Profile *chunk, const Sample *last, const Sample *next)
{
	return sample_end(last) == next->time_ns &&
	       (last->waited_ns < SHORTEST_PERIODS * chunk->period_ns ||
		(unsigned __int128)last->weight * next->waited_ns ==
			(unsigned __int128)next->weight * last->waited_ns);
}

static void add_sum(Summer *summer, Sum *sum)
{
	GArray *samples = summer->chunk->samples;
	size_t row = idmap_get(summer->rows, sum->key);
	Sample *last = row ? &g_array_index(samples, Sample, row - 1) : NULL, *next = &sum->sample;
	double variance = variance_of(summer, sum, last);

	if (last && goes_on(summer->chunk, last, next)) {
		variance += sample_variance(last);
		last->weight += next->weight;
		last->waited_ns += next->waited_ns;
		last->count += next->count;
		take_age(last, next);
	} else {
		g_hash_table_insert(summer->rows, ID(sum->key),
				    ID(g_array_append_vals(samples, next, 1)->len));
		last = &g_array_index(samples, Sample, samples->len - 1);
	}
	last->noise_us = (uint32_t)fmin(sqrt(variance) / MICROSECOND, UINT32_MAX);
}

static void end_look(Summer *summer)
{
	array_each(Sum, sum, summer->sums)
		add_sum(summer, sum);
	g_array_set_size(summer->sums, 0);
	g_hash_table_remove_all(summer->open);
}

void task_samples_add(Profile *chunk, const GArray *tasks)
{
	g_autoptr(GHashTable) rows = idmap_new(NULL), open = idmap_new(NULL);
	g_autoptr(GArray) sums = array_new(Sum);
	g_autoptr(GArray) counts = array_new(double);
	Summer summer = { chunk, .rows = rows, .open = open, .sums = sums, .counts = counts };

	intern_init(&summer.keys, sizeof(Key));
	intern_init(&summer.facts, sizeof(FactValues));
	array_each(const TaskEvidence, task, tasks) {
		if (sums->len && task[-1].sample.time_ns != task->sample.time_ns)
			end_look(&summer);
		add_task(&summer, task);
	}
	end_look(&summer);
	intern_clear(&summer.keys);
	intern_clear(&summer.facts);
}
