#include "made_up_host.h"

#include "model/wait.h"

#include <math.h>

#define CHUNK_SECONDS 5
#define PERIOD_NS (20 * MILLISECOND)

typedef struct {
	Profile *chunk;
	GRand *random;
	uint32_t thread;
	int64_t time_ns;
} Maker;

static int poisson(GRand *random, double mean)
{
	double sum = 0;

	for (int count = 0;; count++) {
		sum -= log(1 - g_rand_double(random));
		if (sum >= mean)
			return count;
	}
}

static void add_samples(const Maker *maker, SampleKind kind, Reason reason, double rate,
			const char *stack)
{
	int count = poisson(maker->random, rate * SECOND / PERIOD_NS);
	Sample sample = { .time_ns = maker->time_ns,
			  .weight = PERIOD_NS,
			  .reason = reason,
			  .thread = maker->thread,
			  .stack = count ? add_stack(maker->chunk, stack) : 0,
			  .kind = kind };

	for (int i = 0; i < count; i++, sample.time_ns += SECOND / count)
		g_array_append_val(maker->chunk->samples, sample);
}

static uint32_t add_service_thread(Profile *chunk, const char *service, uint32_t pid,
				   int64_t started_s)
{
	Thread thread = *dict_thread(chunk->dict, add_thread(chunk, service, pid, pid));

	thread.labels[LABEL_SERVICE_NAME] = thread.labels[LABEL_COMM];
	thread.start_ns = started_s * SECOND;
	thread.owner = pid;
	return intern_add(&chunk->dict->threads, &thread);
}

static void set_build(Profile *chunk, guint first, uint32_t build)
{
	g_autofree char *id = g_strdup_printf("%040u", build);
	Dict *dict = chunk->dict;

	for (guint i = first; build && i < chunk->samples->len; i++) {
		Sample *sample = &g_array_index(chunk->samples, Sample, i);
		Stack leaf = *dict_stack(dict, sample->stack);
		Frame frame = *dict_frame(dict, leaf.frame);
		Module module = *dict_module(dict, frame.module);
		module.build_id = dict_add_string(dict, id);
		frame.module = intern_add(&dict->modules, &module);
		sample->stack = dict_add_call(dict, leaf.parent, &frame);
	}
}

void made_up_add(Profile *chunk, GRand *random, const char *service, uint32_t pid, int64_t second,
		 Plan *plan, void *context)
{
	for (int64_t at = second; at < second + CHUNK_SECONDS; at++) {
		Second now = { .load = 1 };
		guint first = chunk->samples->len;
		plan(at, &now, context);
		Maker maker = { chunk, random,
				add_service_thread(chunk, service, pid, now.started_s),
				at * SECOND };
		add_samples(&maker, SAMPLE_CPU, 0, 0.05 * now.load, "main handle parse");
		add_samples(&maker, SAMPLE_CPU, 0, 0.04 * now.load, "main handle render");
		add_samples(&maker, SAMPLE_CPU, 0, 0.01 * now.load, "main handle log");
		add_samples(&maker, SAMPLE_BLOCKED, REASON_IN_REQUEST,
			    now.is_job ? 0 : 0.1 * now.load + now.slow, "main handle query");
		add_samples(&maker, SAMPLE_CPU, 0, now.hot, "main handle rehash");
		add_samples(&maker, SAMPLE_RUNNABLE, 0, 0.005 * now.load + now.starved,
			    "main handle parse");
		add_samples(&maker, SAMPLE_BLOCKED, REASON_LISTENS, now.is_job ? 0 : 0.05,
			    "main listen");
		set_build(chunk, first, now.build);
		g_array_append_vals(
			chunk->accounts,
			&(Account){ { at * SECOND, (at + 1) * SECOND }, { SECOND }, maker.thread },
			1);
	}
}

Profile *made_up_chunk(int64_t second)
{
	Profile *chunk = profile_new();

	chunk->window = (Span){ second * SECOND, (second + CHUNK_SECONDS) * SECOND };
	chunk->period_ns = PERIOD_NS;
	return chunk;
}
