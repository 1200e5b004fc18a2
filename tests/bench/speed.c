// Plays saved records again and again into a daemon's history, as if from a host that goes on for
// SECONDS and has COPIES of each thread. Prints what that took, once the caches were warm.
//
//     speed DIRECTORY STATE_DIRECTORY SECONDS COPIES
#include "../tools/raw.h"

#include "base/fd.h"
#include "base/worker.h"
#include "host/roles.h"
#include "ingest/ingest.h"
#include "ingest/naming.h"
#include "store/history.h"

#include <inttypes.h>

#define ID_STEP 7919

typedef struct {
	Binaries *binaries;
	Names *names;
	Kallsyms *kallsyms;
	Ingest *ingest;
	Store *store; // NULL while warming up
	Clocks clocks;
	uint64_t stacks, bytes;
} Pipeline;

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
	batch_name(batch, pipeline->names, pipeline->kallsyms);
	if (pipeline->store)
		store_append(pipeline->store, batch->profile, pipeline->clocks, &error);
	g_assert_no_error(error);
}

// What a daemon would get from long-lived processes. `record` takes more.
static bool repeats(const struct record *record)
{
	const struct event *event = (const void *)record;

	if (record->type == RECORD_SWEPT)
		return !((const struct swept_record *)record)->is_warm_up;
	if (record->type == RECORD_SWEEP)
		return !event_stack(event) && !(event->flags & EVENT_OPEN);
	return record->type == RECORD_CPU || record->type == RECORD_WAIT ||
	       record->type == RECORD_WAKING || record->type == RECORD_PREEMPT;
}

static void move(__u64 *time_ns, int64_t by_ns)
{
	*time_ns += *time_ns ? by_ns : 0;
}

static void postpone(struct record *record, int64_t by_ns)
{
	struct event *event = (void *)record;

	record->time_ns += by_ns;
	if (record->type == RECORD_SWEPT) {
		((struct swept_record *)record)->start_ns += by_ns;
		((struct swept_record *)record)->counted = (Span){};
		return;
	}
	move(&event->wait.start_ns, by_ns);
	move(&event->wait.wake_ns, by_ns);
	move(&event->wait.end_ns, by_ns);
	if (record->type == RECORD_WAIT)
		move(&event->waking_ns, by_ns);
}

static void renumber(struct event *event, int64_t by)
{
	event->who.id += by * ID_STEP;
	if (event->head.type == RECORD_WAIT && event->peer_id)
		event->peer_id += by * ID_STEP;
}

static void play(Pipeline *pipeline, GPtrArray *records, int64_t length_ns, long copies)
{
	for (guint i = 0; i < records->len; i++) {
		struct record *record = records->pdata[i];
		postpone(record, length_ns);
		if (record->type == RECORD_SWEPT) {
			feed(pipeline, record);
			continue;
		}
		for (long copy = 0; copy < copies; copy++, renumber((void *)record, 1))
			feed(pipeline, record);
		renumber((void *)record, -copies);
	}
}

// Plays everything once, and returns what can be played again: from the first stored chunk on.
static GPtrArray *warm_up(Pipeline *pipeline, Span *span)
{
	g_autoptr(FILE) file = fopen("records", "re");
	GPtrArray *records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);

	g_assert_nonnull(file);
	for (struct record *record; (record = raw_read(file, pipeline->binaries));) {
		if (record->type != RECORD_EXIT)
			feed(pipeline, record);
		if (span->start_ns && repeats(record)) {
			g_ptr_array_add(records, record);
			span->end_ns = (int64_t)record->time_ns;
			continue;
		}
		if (record->type == RECORD_SWEPT && repeats(record))
			span->start_ns = (int64_t)record->time_ns;
		record_free(record);
	}
	return records;
}

static void say(const char *message)
{
	g_error("%s", message);
}

int main(int argc, char **argv)
{
	run_if_worker(argc, argv);
	g_assert_cmpint(argc, ==, 5);
	g_assert_cmpint(chdir(argv[1]), ==, 0);
	int64_t wanted_ns = strtol(argv[3], NULL, 10) * SECOND, played_ns = 0;
	Pipeline pipeline = { .binaries = binaries_new(), .kallsyms = raw_kallsyms() };
	Span span = {};

	pipeline.names = names_new(pipeline.binaries, raw_open_debug, NULL);
	pipeline.ingest = ingest_new(pipeline.binaries, "replay");
	g_autoptr(GPtrArray) records = warm_up(&pipeline, &span);
	g_autoptr(Store) store = pipeline.store =
		history_open(argv[2], (Retention){ 1ULL << 34, 48 * HOUR, 365 * 24 * HOUR }, say);
	// It begins with the hour before this one, so that an hour of it is one segment.
	int64_t start_ns = (clock_ns(CLOCK_REALTIME) / HOUR - 1) * HOUR;
	pipeline.clocks = clocks_read();
	pipeline.clocks.suspended_ns = start_ns - span.end_ns - pipeline.clocks.boot_ns;
	pipeline.stacks = pipeline.bytes = 0;

	uint64_t before_ns = workers_cost().cpu_ns;
	for (; played_ns < wanted_ns; played_ns += span_length(span))
		play(&pipeline, records, span_length(span), strtol(argv[4], NULL, 10));
	Cost played = workers_cost();
	g_autoptr(IdleRules) rules = idle_rules_load(NULL, NULL);
	while (history_tend(store, rules, clock_ns(CLOCK_REALTIME), &(int){ 0 }))
		;
	printf("{\"played_ns\": %" PRId64 ", \"stacks\": %" PRIu64 ", \"bytes\": %" PRIu64
	       ", \"cpu_ns\": %" PRIu64 ", \"rollup_ns\": %" PRIu64 ", \"resident_bytes\": %" PRIu64
	       "}\n",
	       played_ns, pipeline.stacks, pipeline.bytes, played.cpu_ns - before_ns,
	       workers_cost().cpu_ns - played.cpu_ns, played.resident_bytes);
	return 0;
}
