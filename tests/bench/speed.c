// Plays saved records again and again into a daemon's history, as if from a host that goes on for
// SECONDS and has COPIES of each thread, or SLEEPERS of one that never wakes. Prints what that
// took, once the caches were warm.
//
//     speed DIRECTORY STATE_DIRECTORY SECONDS COPIES SLEEPERS
#include "../tools/raw.h"
#include "loop.h"

#include "base/fd.h"
#include "base/worker.h"
#include "incident/detector.h"
#include "ingest/ingest.h"
#include "ingest/naming.h"
#include "judge/judge.h"
#include "store/history/history.h"
#include "store/store.h"
#include "workers/roles.h"

#include <inttypes.h>

#define ID_STEP 7919

typedef struct {
	Binaries *binaries;
	Namer *namer;
	Judge *judge;
	Detector *detector;
	Kallsyms *kallsyms;
	Ingest *ingest;
	Store *store; // NULL while warming up
	Clocks clocks;
	uint64_t stacks, bytes, watch_ns;
	uint32_t threads; // in the last chunk
} Pipeline;

static void watch(Pipeline *pipeline, const Profile *chunk)
{
	int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	detector_add(pipeline->detector, chunk);
	detector_advance(pipeline->detector, chunk->window.end_ns - SECOND);
	pipeline->watch_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static uint32_t count_threads(const Profile *chunk)
{
	g_autofree bool *seen = g_new0(bool, chunk->dict->threads.count);
	uint32_t count = 0;

	array_each(const Account, account, chunk->accounts) {
		count += !seen[account->thread];
		seen[account->thread] = true;
	}
	return count;
}

static void feed(Pipeline *pipeline, const struct record *record)
{
	// The daemon copies each record out of its ring.
	g_autofree struct record *copy = g_memdup2(record, record->size);
	g_autoptr(Batch) batch = ingest_record(pipeline->ingest, copy);
	g_autoptr(GError) error = NULL;

	pipeline->stacks += record_is_event(record) && event_stack((const void *)record);
	pipeline->bytes += record->size;
	if (!batch)
		return;
	namer_name(pipeline->namer, batch, pipeline->kallsyms);
	judge_chunk(pipeline->judge, batch->profile, batch->waits, batch->tasks);
	watch(pipeline, batch->profile);
	pipeline->threads = count_threads(batch->profile);
	if (pipeline->store)
		store_append(pipeline->store, batch->profile, pipeline->clocks, &error);
	g_assert_no_error(error);
}

static void renumber(struct event *event, int64_t by)
{
	event->who.id += by * ID_STEP;
	if (event->head.type == RECORD_WAIT && event->peer_id)
		event->peer_id += by * ID_STEP;
}

static void play(Pipeline *pipeline, Loop *loop, long awake_copies, long sleeper_copies)
{
	for (guint i = 0; i < loop->records->len; i++) {
		struct record *record = loop_next_turn(loop, i);
		if (record->type == RECORD_SWEPT) {
			feed(pipeline, record);
			continue;
		}
		long copies = loop_sleeps_through(loop, (void *)record) ? sleeper_copies :
									  awake_copies;
		for (long copy = 0; copy < copies; copy++, renumber((void *)record, 1))
			feed(pipeline, record);
		renumber((void *)record, -copies);
	}
}

// Plays everything once, and returns what can be played again.
static Loop *warm_up(Pipeline *pipeline)
{
	g_autoptr(FILE) file = fopen("records", "re");
	Loop *loop = loop_new();

	g_assert_nonnull(file);
	for (struct record *record; (record = raw_read(file, pipeline->binaries));) {
		feed(pipeline, record);
		loop_add(loop, record);
	}
	loop_close(loop);
	return loop;
}

static void say(const char *message)
{
	g_error("%s", message);
}

int main(int argc, char **argv)
{
	run_if_worker(argc, argv);
	g_assert_cmpint(argc, ==, 6);
	g_assert_cmpint(chdir(argv[1]), ==, 0);
	int64_t wanted_ns = strtol(argv[3], NULL, 10) * SECOND, played_ns = 0;
	Pipeline pipeline = { .binaries = binaries_new(), .kallsyms = raw_kallsyms() };

	pipeline.namer = namer_new(symbolizer_new(pipeline.binaries, raw_open_debug, NULL));
	pipeline.judge = judge_new(false);
	pipeline.detector = detector_new(NULL, false);
	pipeline.ingest = ingest_new(pipeline.binaries, "replay", 100 * MICROSECOND);
	g_autoptr(Loop) loop = warm_up(&pipeline);
	g_autoptr(Store) store = pipeline.store =
		history_open(argv[2], (Retention){ 1ULL << 34, 48 * HOUR, 365 * 24 * HOUR }, say);
	int64_t start_ns = (clock_ns(CLOCK_REALTIME) / HOUR - 3) * HOUR + SECOND;
	pipeline.clocks = clocks_read();
	pipeline.clocks.suspended_ns = start_ns - loop->span.end_ns - pipeline.clocks.boot_ns;
	pipeline.stacks = pipeline.bytes = pipeline.watch_ns = 0;

	uint64_t cpu_ns = 0, rollup_ns = 0;
	while (played_ns < wanted_ns) {
		uint64_t before_ns = workers_cost().cpu_ns;
		play(&pipeline, loop, strtol(argv[4], NULL, 10), strtol(argv[5], NULL, 10));
		played_ns += span_length(loop->span);
		uint64_t between_ns = workers_cost().cpu_ns;
		while (history_maintain(store, loop->span.end_ns + played_ns, &(int){ 0 }))
			;
		cpu_ns += between_ns - before_ns;
		rollup_ns += workers_cost().cpu_ns - between_ns;
	}
	printf("{\"played_ns\": %" PRId64 ", \"stacks\": %" PRIu64 ", \"bytes\": %" PRIu64
	       ", \"cpu_ns\": %" PRIu64 ", \"rollup_ns\": %" PRIu64 ", \"resident_bytes\": %" PRIu64
	       ", \"watch_ns\": %" PRIu64 ", \"threads\": %u}\n",
	       played_ns, pipeline.stacks, pipeline.bytes, cpu_ns, rollup_ns,
	       workers_cost().resident_bytes, pipeline.watch_ns, pipeline.threads);
	return 0;
}
