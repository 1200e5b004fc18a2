#include "capture/capture.h"

#include "base/fd.h"
#include "capture/debug_files.h"
#include "capture/event_meters.h"
#include "capture/kernel_names.h"
#include "capture/ring_reader.h"
#include "common/log.h"
#include "ingest/enricher.h"
#include "ingest/ingest.h"
#include "ingest/naming.h"
#include "judge/judge.h"
#include "proc/cpus.h"
#include "proc/host.h"

#include <malloc.h>

#define QUEUED_BATCHES 8
// Pages that are given back cost more to get again than a small chunk does to name.
#define ROWS_BETWEEN_TRIMS 2000
#define PENDING_BYTES (1u << 20)
#define CUT_TIMEOUT_NS (30 * SECOND)
#define STORE_TIMEOUT_NS (60 * SECOND)
#define START_TIMEOUT_NS (5 * MINUTE)

struct Capture {
	CaptureOptions options;
	Sink sink;
	Programs *programs;
	EventMeters *meters;
	Profile *setting; // the metrics, the topology and notes, which every chunk repeats
	Binaries *binaries;
	RingReader *reader;
	Queue *ordered, *enriched, *batches;
	GThread *threads[3];

	GMutex lock; // for the rest
	GCond changed;
	CaptureStatus status;
	GError *store_error; // the first
};

typedef struct {
	Queue *queue;
	GPtrArray *records;
	size_t bytes;
} Pending;

static void send_pending(Pending *pending)
{
	if (pending->records)
		queue_push(pending->queue, g_steal_pointer(&pending->records), pending->bytes);
	pending->bytes = 0;
}

// One sweep can grow by the stacks of all sleeping threads, so it is passed on in pieces.
static void add_pending(void *context, struct record *record)
{
	Pending *pending = context;

	if (!pending->records)
		pending->records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
	g_ptr_array_add(pending->records, record);
	pending->bytes += record->size;
	if (pending->bytes >= PENDING_BYTES)
		send_pending(pending);
}

static GPtrArray *await_records(Capture *capture, Enricher *enricher)
{
	while (!queue_await(capture->ordered, enricher_look_at_tasks(enricher)))
		;
	return queue_pop(capture->ordered);
}

static void *run_enricher(void *context)
{
	Capture *capture = context;
	Pending pending = { capture->enriched };
	Enricher *enricher = enricher_new(
		capture->binaries,
		(EnricherOptions){ capture->options.scope == SCOPE_HOST,
				   capture->options.pid,
				   capture->options.keep_argv,
				   { add_pending, &pending, programs_set_interpreter,
				     capture->programs, &capture->programs->saw_runtime,
				     programs_describe_descriptors,
				     capture_period_ns(&capture->options) } });

	for (GPtrArray *records; (records = await_records(capture, enricher));
	     g_ptr_array_unref(records)) {
		for (guint i = 0; i < records->len; i++)
			enricher_record(enricher, records->pdata[i]);
		send_pending(&pending);
	}
	enricher_free(enricher);
	send_pending(&pending);
	queue_close(capture->enriched);
	return NULL;
}

static void *run_ingest(void *context)
{
	Capture *capture = context;
	g_autoptr(Ingest) ingest = ingest_new(capture->binaries, host_name(),
					      capture_grain_ns(&capture->options));

	for (GPtrArray *records; (records = queue_pop(capture->enriched));
	     g_ptr_array_unref(records)) {
		for (guint i = 0; i < records->len; i++) {
			if (capture->sink.tap)
				capture->sink.tap(records->pdata[i]);
			Batch *batch = ingest_record(ingest, records->pdata[i]);
			if (batch)
				queue_push(capture->batches, batch, 1);
		}
	}
	queue_close(capture->batches);
	return NULL;
}

// Tells the kernel side which waits turned out to be idle, so that they get their own budget.
static void teach_idle_sites(const Capture *capture, IdleMatcher *matcher, Batch *batch)
{
	g_autoptr(GHashTable) taught = idmap_new(NULL);

	array_each(const WaitEvidence, site, batch->waits) {
		const Sample *sample = &g_array_index(batch->profile->samples, Sample,
						      site->sample);
		bool is_idle = idle_matcher_test(matcher, batch->profile->dict, sample);
		if (sample->kind == SAMPLE_BLOCKED && !(sample->flags & SAMPLE_INCOMPLETE) &&
		    is_idle != site->was_idle && g_hash_table_add(taught, ID(site->site)))
			programs_set_idle_site(capture->programs, site->site, is_idle);
	}
}

static void publish(Capture *capture, const Batch *batch, const GError *error,
		    bool has_kernel_names)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture->lock);
	CaptureStatus *status = &capture->status;
	const Profile *chunk = batch->profile;

	status->stored_ns = chunk->window.end_ns;
	g_cond_broadcast(&capture->changed);
	if (batch->is_warm_up)
		return;

	if (error && !status->store_is_failing)
		say("warning: %s", error->message);
	if (error && !capture->store_error)
		capture->store_error = g_error_copy(error);
	status->store_is_failing = error;
	status->has_kernel_names = has_kernel_names;
	status->started_ns = status->started_ns ?: chunk->window.start_ns;
	status->samples += chunk->samples->len;
	status->lost[LOSS_STORE] += error ? chunk->samples->len : 0;
	for (int cause = 0; cause < LOSS_COUNT; cause++)
		status->lost[cause] += cause == LOSS_STORE ? 0 : chunk->lost[cause];
}

// Returns how many samples have gone unstored since the last chunk that was stored.
static uint64_t store_batch(Capture *capture, Batch *batch, uint64_t unstored,
			    bool has_kernel_names)
{
	g_autoptr(GError) error = NULL;
	Profile *chunk = batch->profile;

	profile_inherit(chunk, capture->setting);
	event_meters_note(capture->meters, chunk);
	for (guint i = 0; i < capture->setting->notes->len; i++)
		profile_note(chunk, "%s", (char *)capture->setting->notes->pdata[i]);
	chunk->lost[LOSS_STORE] = unstored;
	bool is_stored = batch->is_warm_up ||
			 store_append(capture->sink.store, chunk, clocks_read(), &error);
	if (capture->sink.on_chunk && !batch->is_warm_up)
		capture->sink.on_chunk(capture->sink.context, chunk);
	publish(capture, batch, error, has_kernel_names);
	return is_stored ? 0 : unstored + chunk->samples->len;
}

static void *run_naming(void *context)
{
	Capture *capture = context;
	g_autoptr(DebugFiles) debug_files = debug_files_new(capture->options.debuginfod);
	g_autoptr(Symbolizer) symbolizer = symbolizer_new(capture->binaries, debug_files_open,
							  debug_files);
	g_autoptr(Namer) namer = namer_new(symbolizer);
	g_autoptr(IdleMatcher) matcher = idle_matcher_new(store_idle_rules(capture->sink.store));
	g_autoptr(Judge) judge = judge_new(capture->options.scope == SCOPE_COMMAND);
	KernelNames kernel = {};
	uint64_t unstored = 0, rows = ROWS_BETWEEN_TRIMS;

	kernel_names_refresh(&kernel);
	for (Batch *batch; (batch = queue_pop(capture->batches));) {
		kernel_names_refresh(&kernel);
		namer_name(namer, batch, kernel.kallsyms);
		judge_chunk(judge, batch->profile, batch->waits, batch->tasks);
		teach_idle_sites(capture, matcher, batch);
		unstored = store_batch(capture, batch, unstored,
				       kallsyms_is_usable(kernel.kallsyms));
		rows += profile_rows(batch->profile);
		batch_free(batch);
		binaries_close_unused(capture->binaries);
		symbolizer_tidy(symbolizer);
		if (rows >= ROWS_BETWEEN_TRIMS) {
			malloc_trim(0);
			rows = 0;
		}
	}
	kernel_names_clear(&kernel);
	return NULL;
}

static Profile *describe_setting(const CaptureOptions *options)
{
	g_autoptr(GArray) isolated = cpus_isolated(CPU_FOLDER);
	Profile *setting = profile_new();

	if (isolated->len && !options->samples_isolated)
		profile_note(
			setting,
			"Isolated CPUs are not sampled, so running on them counts in the totals but has no stacks; --sample-isolated changes that.");
	cpus_read_topology(CPU_FOLDER, setting->cpus);
	for (uint32_t i = 0; i < options->event_count; i++)
		profile_add_metric(setting, &options->events[i].metric, NULL);
	return setting;
}

static Capture *capture_new(const CaptureOptions *options, const Sink *sink, Programs *programs)
{
	Capture *capture = g_new0(Capture, 1);
	size_t queue_bytes = (size_t)options->buffer_mb << 20;

	capture->options = *options;
	capture->sink = *sink;
	capture->programs = programs;
	capture->setting = describe_setting(options);
	capture->status.resume_hook = programs->resume_hook;
	capture->binaries = binaries_new();
	capture->ordered = queue_new(queue_bytes);
	capture->enriched = queue_new(queue_bytes);
	capture->batches = queue_new(QUEUED_BATCHES);
	g_mutex_init(&capture->lock);
	g_cond_init(&capture->changed);
	return capture;
}

static bool too_slow(GError **err)
{
	return fail(
		err, ERROR_UNAVAILABLE,
		"capture is falling behind, perhaps for lack of CPU time or a stalled disk; try again shortly");
}

static bool await_stored(Capture *capture, int64_t time_ns, int64_t timeout_ns, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture->lock);
	int64_t deadline_us = (monotonic_ns() + timeout_ns) / MICROSECOND;

	while (capture->status.stored_ns < time_ns)
		if (!g_cond_wait_until(&capture->changed, &capture->lock, deadline_us))
			return too_slow(err);
	return true;
}

static bool warm_up(Capture *capture, GError **err)
{
	int64_t time_ns;

	if (!capture_cut(capture, &time_ns, err) ||
	    !await_stored(capture, time_ns, START_TIMEOUT_NS, err))
		return false;
	ring_reader_end_warm_up(capture->reader);
	return capture_cut(capture, &time_ns, err) &&
	       await_stored(capture, time_ns, START_TIMEOUT_NS, err);
}

Capture *capture_start(const CaptureOptions *options, const Sink *sink, GError **err)
{
	fd_allow_many(); // Every binary that some process runs takes a descriptor.
	g_autoptr(Programs) started = programs_start(options, err);
	EventMeters *meters = started ? event_meters_start(started, options, err) : NULL;
	if (!meters)
		return NULL;

	Programs *programs = g_steal_pointer(&started);
	Capture *capture = capture_new(options, sink, programs);
	capture->meters = meters;
	capture->reader = ring_reader_start(programs, meters, options, capture->ordered, err);
	capture->threads[0] = g_thread_new("dwell-enricher", run_enricher, capture);
	capture->threads[1] = g_thread_new("dwell-ingest", run_ingest, capture);
	capture->threads[2] = g_thread_new("dwell-naming", run_naming, capture);
	if (capture->reader && warm_up(capture, err))
		return capture;
	capture_stop(capture, NULL);
	return NULL;
}

bool capture_stop(Capture *capture, GError **err)
{
	if (capture->reader)
		ring_reader_stop(capture->reader);
	queue_close(capture->ordered);
	for (size_t i = 0; i < G_N_ELEMENTS(capture->threads); i++)
		g_thread_join(capture->threads[i]);

	GError *error = capture->store_error;
	queue_free(capture->ordered);
	queue_free(capture->enriched);
	queue_free(capture->batches);
	binaries_free(capture->binaries);
	profile_free(capture->setting);
	event_meters_free(capture->meters);
	programs_free(capture->programs);
	g_cond_clear(&capture->changed);
	g_mutex_clear(&capture->lock);
	g_free(capture);
	if (error)
		g_propagate_error(err, error);
	return !error;
}

bool capture_cut(Capture *capture, int64_t *monotonic_ns, GError **err)
{
	*monotonic_ns = ring_reader_cut(capture->reader, CUT_TIMEOUT_NS);
	return *monotonic_ns || too_slow(err);
}

bool capture_await(Capture *capture, int64_t monotonic_ns, GError **err)
{
	return await_stored(capture, monotonic_ns, STORE_TIMEOUT_NS, err);
}

void capture_count_syscalls(Capture *capture, bool start)
{
	ring_reader_count_syscalls(capture->reader, start);
}

CaptureStatus capture_status(Capture *capture)
{
	bool is_counting = ring_reader_is_counting(capture->reader);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture->lock);

	capture->status.is_counting = is_counting;
	return capture->status;
}
