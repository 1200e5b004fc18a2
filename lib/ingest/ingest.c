#include "ingest/private.h"

#include "proc/event_names.h"

#include <string.h>

// What this many sweeps have not seen is gone, even if its exit was lost. For a thread only those
// count that end a chunk, since the others pass over long sleepers.
#define SWEEPS_TO_FORGET 3

static void process_free(void *item)
{
	Process *process = item;

	address_space_unref(process->space);
	g_clear_pointer(&process->code_map, code_map_free);
	program_clear(&process->program);
	g_free(process);
}

static void tracked_free(void *item)
{
	TrackedThread *tracked = item;

	g_clear_pointer(&tracked->open.unwound, unwound_free);
	stack_history_clear(&tracked->history);
	g_ptr_array_unref(tracked->labelled);
	g_free(tracked);
}

Ingest *ingest_new(Binaries *binaries, const char *host, int64_t grain_ns)
{
	Ingest *ingest = g_new0(Ingest, 1);

	ingest->grain_ns = grain_ns;
	ingest->rules = rule_cache_new(binaries);
	ingest->labeller = labeller_new(host);
	ingest->codes = code_objects_new();
	ingest->processes = idmap_new(process_free);
	ingest->threads = idmap_new(tracked_free);
	ingest->wakings = wakings_new();
	ingest->parked = parked_new();
	ingest->batch = batch_new(1);
	ingest->cache = unwind_cache_new();
	stack_builder_init(&ingest->builder);
	return ingest;
}

void ingest_free(Ingest *ingest)
{
	g_hash_table_unref(ingest->processes);
	g_hash_table_unref(ingest->threads);
	g_hash_table_unref(ingest->wakings);
	g_hash_table_unref(ingest->parked);
	batch_free(ingest->batch);
	unwind_cache_free(ingest->cache);
	stack_builder_clear(&ingest->builder);
	labeller_free(ingest->labeller);
	code_objects_free(ingest->codes);
	rule_cache_free(ingest->rules);
	g_free(ingest);
}

static Process *new_process(Ingest *ingest, uint32_t pid)
{
	Process *process = g_new0(Process, 1);

	process->seen_sweep = ingest->sweeps;
	g_hash_table_insert(ingest->processes, ID(pid), process);
	return process;
}

static Process *process_of_pid(Ingest *ingest, uint32_t pid)
{
	return g_hash_table_lookup(ingest->processes, ID(pid)) ?: new_process(ingest, pid);
}

// Nothing is kept from an earlier process with the same pid.
static Process *process_of(Ingest *ingest, const struct identity *who)
{
	Process *process = process_of_pid(ingest, who->pid);

	if (process->id && process->id != who->process_id)
		process = new_process(ingest, who->pid);
	process->id = who->process_id;
	process->seen_sweep = ingest->sweeps;
	return process;
}

static void on_map(Ingest *ingest, const struct map_record *map)
{
	Process *process = process_of_pid(ingest, map->pid);

	// Exec maps the program before anything else.
	if (!process->space && !process->program.exe && map->binary)
		process->program.exe = g_ref_string_new_intern(map->binary->path);
	address_space_map(&process->space, (Mapping){ map->start, map->start + map->length,
						      map->offset, map->binary });
}

static void on_decoded(Ingest *ingest, const struct decoded_record *record)
{
	Bytes decoded = { record->data, record->bytes };

	if (record->head.type == RECORD_CODE_OBJECT)
		return code_objects_add(ingest->codes, record->key, decoded);
	Process *process = process_of_pid(ingest, record->key);
	process->code_map = process->code_map ?: code_map_new();
	code_map_apply(process->code_map, decoded);
}

static void on_clear(Ingest *ingest, const struct process_record *record)
{
	Process *process = new_process(ingest, record->pid);

	process->is_fresh = true;
	if (record->text[0])
		process->program.exe = g_ref_string_new_intern(record->text);
	program_set_argv(&process->program, record->text + strlen(record->text) + 1,
			 record->argv_bytes, record->argv_bytes >= ARGV_BYTES);
}

static void on_fork(Ingest *ingest, const struct event *event)
{
	const Process *parent = g_hash_table_lookup(ingest->processes, ID(event->peer_pid));
	Process *child = new_process(ingest, event->who.pid);

	if (parent && event->peer_pid) {
		child->space = address_space_ref(parent->space);
		program_copy(&child->program, &parent->program);
	}
}

// If the notice of the new address space was lost, the old one would give wrong names.
static void on_exec(Ingest *ingest, const struct event *event)
{
	if (!process_of(ingest, &event->who)->is_fresh)
		new_process(ingest, event->who.pid);
	Process *process = process_of(ingest, &event->who);
	process->is_fresh = false;
	program_set_argv(&process->program, (const char *)(event + 1), event->argv_bytes,
			 event->flags & EVENT_CAPPED);
}

LabelledThread *tracked_labels(const TrackedThread *tracked)
{
	GPtrArray *all = tracked->labelled;
	return all->len ? all->pdata[all->len - 1] : NULL;
}

static uint32_t index_of(Ingest *ingest, LabelledThread *labelled)
{
	return labelled_thread_index(ingest->labeller, labelled, ingest->batch->profile->dict,
				     ingest->batch->number);
}

uint32_t tracked_index(Ingest *ingest, TrackedThread *tracked)
{
	return index_of(ingest, tracked_labels(tracked));
}

// The thread as it was while it ran its exec_id'th program.
static uint32_t index_at_exec(Ingest *ingest, TrackedThread *tracked, uint32_t exec_id)
{
	for (guint i = tracked->labelled->len; i-- > 0;) {
		LabelledThread *labelled = tracked->labelled->pdata[i];
		if (labelled->who.exec_id == exec_id)
			return index_of(ingest, labelled);
	}
	return tracked_index(ingest, tracked);
}

static TrackedThread *track(Ingest *ingest, const struct event *event)
{
	TrackedThread *tracked = g_hash_table_lookup(ingest->threads, ID(event->who.id));
	const Process *process = ingest->process = process_of(ingest, &event->who);

	if (!tracked) {
		tracked = g_new0(TrackedThread, 1);
		tracked->labelled =
			g_ptr_array_new_with_free_func((GDestroyNotify)labelled_thread_free);
		tracked->start_ns = (int64_t)event->who.start_ns;
		g_hash_table_insert(ingest->threads, ID(event->who.id), tracked);
	}
	tracked->seen_cut = ingest->cuts;

	// Until an exec is complete, the thread's time still goes to the old program.
	LabelledThread *known = tracked_labels(tracked);
	bool is_exec = event->head.type == RECORD_EXEC;
	if (known && !is_exec &&
	    (labelled_thread_fits(ingest->labeller, known, event) ||
	     (event->flags & EVENT_NO_USER && known->who.exec_id != event->who.exec_id &&
	      event->head.type != RECORD_EXIT)))
		return tracked;
	if (known && is_exec)
		tracked->start_ns = (int64_t)event->head.time_ns;
	g_ptr_array_add(tracked->labelled,
			labelled_thread_new(ingest->labeller, event, &process->program,
					    tracked->start_ns));
	return tracked;
}

WalkInputs ingest_walk_inputs(Ingest *ingest, const Process *process)
{
	return (WalkInputs){ process->space, ingest->rules,    process->code_map,
			     ingest->codes,  &ingest->builder, ingest->cache };
}

UnwoundStack *ingest_unwind(Ingest *ingest, const struct event *event)
{
	return walk_event(event, ingest_walk_inputs(ingest, ingest->process));
}

Sample ingest_sample(Ingest *ingest, TrackedThread *tracked, const struct event *event,
		     const UnwoundStack *unwound)
{
	Sample sample = {
		.time_ns = coarse_ns(ingest, event->head.time_ns),
		.thread = tracked_index(ingest, tracked),
		.stack = batch_add_stack(ingest->batch, unwound),
		.task_id = unwound->task_id,
		.cpu = event->head.cpu,
		.flags = unwound->flags,
	};

	bool has_blocked = event->wait.seq && event->wait.wake_ns != event->wait.start_ns;
	size_t kept = event->head.type == RECORD_EVENT ?
			      0 :
			      stack_history_add(&tracked->history, unwound, has_blocked);
	sample.kept = kept ? batch_prefix(ingest->batch, sample.stack, unwound, kept) : 0;
	if (event->head.type != RECORD_EVENT &&
	    stack_history_misses_wait(&tracked->history, unwound))
		sample.flags |= SAMPLE_AFTER_UNKNOWN_WAIT;
	// A new thread's registers are still those of its parent's clone.
	if (event->syscall >= 0 && !(event->flags & EVENT_FIRST_RUN))
		sample.syscall = batch_add_syscall(ingest->batch, event->syscall,
						   event->flags & EVENT_COMPAT);
	return sample;
}

static void add_sample(Ingest *ingest, TrackedThread *tracked, const struct event *event,
		       SampleKind kind, uint64_t weight)
{
	g_autoptr(UnwoundStack) unwound = ingest_unwind(ingest, event);
	Sample sample = ingest_sample(ingest, tracked, event, unwound);

	sample.kind = kind;
	sample.weight = weight;
	sample.metric = kind == SAMPLE_EXTRA ? event->metric : 0;
	sample.peer.id = kind == SAMPLE_SPAWN ? event->peer_id : 0;
	if (event->flags & EVENT_STOLEN) {
		sample.peer.name = dict_add_string(ingest->batch->profile->dict, PEER_HYPERVISOR);
		sample.flags |= SAMPLE_OWN_PEER;
		tracked->stolen_ns += weight;
	}
	if (sample.kept) {
		tracked->news.batch = ingest->batch->number;
		tracked->news.index = ingest->batch->profile->samples->len;
	}
	g_array_append_val(ingest->batch->profile->samples, sample);
	if (event->head.type == RECORD_WAKING)
		wakings_add(ingest, event, g_steal_pointer(&unwound));
}

static void on_exit_event(Ingest *ingest, TrackedThread *tracked, const struct event *event)
{
	Exit exit = { (int64_t)event->head.time_ns, tracked_index(ingest, tracked),
		      event->exit_code };

	wait_swept(ingest, tracked, event);
	account_update(ingest, tracked, exit.thread, event);
	g_array_append_val(ingest->batch->profile->exits, exit);
	if (event->flags & EVENT_LAST)
		g_hash_table_remove(ingest->processes, ID(event->who.pid));
}

static void on_event(Ingest *ingest, const struct event *event)
{
	if (event->head.type == RECORD_BIRTH && event->who.pid == event->who.tid)
		on_fork(ingest, event);
	if (event->head.type == RECORD_EXEC)
		on_exec(ingest, event);

	if (event->head.type == RECORD_EXEC ||
	    (event->head.type == RECORD_EXIT && event->flags & EVENT_LAST))
		parked_end(ingest, event->who.process_id, (int64_t)event->head.time_ns);

	TrackedThread *tracked = track(ingest, event);
	switch (event->head.type) {
	case RECORD_CPU:
		return add_sample(ingest, tracked, event,
				  event->flags & EVENT_STOLEN ? SAMPLE_RUNNABLE : SAMPLE_CPU,
				  coarse_ns(ingest, event->weight_ns + ingest->grain_ns / 2));
	case RECORD_SYSCALL:
	case RECORD_WAKING:
		return add_sample(ingest, tracked, event, SAMPLE_POINT, 0);
	case RECORD_SPAWN:
		return add_sample(ingest, tracked, event, SAMPLE_SPAWN, 1);
	case RECORD_EVENT:
		return add_sample(ingest, tracked, event, SAMPLE_EXTRA,
				  event_scale(event->reading.count, event->reading.enabled_ns,
					      event->reading.running_ns));
	case RECORD_WAIT:
		return wait_ended(ingest, tracked, event);
	case RECORD_PREEMPT:
		return wait_began(ingest, tracked, event);
	case RECORD_EXEC:
		return account_update(ingest, tracked,
				      index_at_exec(ingest, tracked, event->who.exec_id - 1),
				      event);
	case RECORD_EXIT:
		return on_exit_event(ingest, tracked, event);
	case RECORD_SWEEP:
		wait_swept(ingest, tracked, event);
		return account_update(ingest, tracked, tracked_index(ingest, tracked), event);
	}
}

static void on_calls(Ingest *ingest, const struct calls_record *record)
{
	Profile *profile = ingest->batch->profile;
	TrackedThread *tracked = g_hash_table_lookup(ingest->threads, ID(record->key.id));
	uint32_t number = record->key.number;

	if (!tracked) { // Every event of this thread was lost.
		profile->lost[LOSS_RING_FULL] += record->counts.count;
		return;
	}
	Calls calls = {
		.span = record->span,
		.thread = index_at_exec(ingest, tracked, record->key.exec_id),
		.name = batch_add_syscall(ingest->batch, number & ~SYSCALL_COMPAT,
					  number & SYSCALL_COMPAT),
		.counts = record->counts,
	};
	g_array_append_val(profile->calls, calls);
}

static gboolean tidy_thread(void *id, void *item, void *context)
{
	enum { KEPT_DESCRIPTIONS = 8 };
	Ingest *ingest = context;
	TrackedThread *tracked = item;
	guint count = tracked->labelled->len;

	if (count > KEPT_DESCRIPTIONS)
		g_ptr_array_remove_range(tracked->labelled, 0, count - KEPT_DESCRIPTIONS);
	if (ingest->cuts - tracked->seen_cut < SWEEPS_TO_FORGET)
		return FALSE;
	wait_flush(ingest, tracked);
	return TRUE;
}

static gboolean is_stale_process(void *pid, void *process, void *ingest)
{
	return ((Ingest *)ingest)->sweeps - ((Process *)process)->seen_sweep >= SWEEPS_TO_FORGET;
}

// What lies before the first chunk is incomplete, and would show up in a gap.
static void clip_to_start(Profile *profile, int64_t first_ns)
{
	Span window = { first_ns, INT64_MAX };
	guint kept = 0;

	// Samples stay where they are, since the evidence refers to them.
	array_each(Sample, sample, profile->samples)
		if (!sample_clip(sample, window))
			*sample = (Sample){ .time_ns = first_ns, .kind = SAMPLE_POINT };
	array_each(Account, account, profile->accounts)
		if (account_clip(account, window))
			g_array_index(profile->accounts, Account, kept++) = *account;
	g_array_set_size(profile->accounts, kept);
}

static void flush_wait(void *id, void *tracked, void *ingest)
{
	wait_flush(ingest, tracked);
}

static Batch *cut(Ingest *ingest, const struct swept_record *record)
{
	Batch *batch = ingest->batch;

	g_hash_table_foreach(ingest->threads, flush_wait, ingest);
	parked_flush(ingest, record->start_ns);
	if (!ingest->first_ns)
		ingest->cut_ns = record->start_ns;
	if (!ingest->first_ns && !record->is_warm_up)
		ingest->first_ns = record->start_ns;
	batch->is_warm_up = record->is_warm_up;
	batch->profile->window = (Span){ ingest->cut_ns, record->start_ns };
	clip_to_start(batch->profile, ingest->first_ns);
	ingest->cut_ns = record->start_ns;
	ingest->batch = batch_new(batch->number + 1);
	unwind_cache_forget(ingest->cache);
	stack_builder_forget(&ingest->builder);
	return batch;
}

static Batch *on_swept(Ingest *ingest, const struct swept_record *record)
{
	Profile *profile = ingest->batch->profile;

	profile->period_ns = record->period_ns;
	for (int cause = 0; cause < LOSS_COUNT; cause++)
		profile->lost[cause] += record->lost[cause];
	if (span_length(record->counted))
		g_array_append_val(profile->counted, record->counted);

	ingest->sweeps += !record->failed;
	ingest->cuts += !record->failed && record->ends_chunk;
	ingest->swept_ns = record->failed ? ingest->swept_ns : record->start_ns;
	if (record->ends_chunk)
		g_hash_table_foreach_remove(ingest->threads, tidy_thread, ingest);
	g_hash_table_foreach_remove(ingest->processes, is_stale_process, ingest);
	wakings_tidy(ingest);
	rule_cache_tidy(ingest->rules);
	return record->ends_chunk ? cut(ingest, record) : NULL;
}

Batch *ingest_record(Ingest *ingest, const struct record *record)
{
	if (record_is_event(record))
		on_event(ingest, (const void *)record);
	else if (record->type == RECORD_MAP)
		on_map(ingest, (const void *)record);
	else if (record->type == RECORD_CLEAR)
		on_clear(ingest, (const void *)record);
	else if (record->type == RECORD_CGROUP)
		labeller_add_cgroup(ingest->labeller, (const void *)record);
	else if (record->type == RECORD_CODE_OBJECT || record->type == RECORD_CODE_RANGES)
		on_decoded(ingest, (const void *)record);
	else if (record->type == RECORD_CALLS)
		on_calls(ingest, (const void *)record);
	else if (record->type == RECORD_TASKS)
		parked_replace(ingest, (const void *)record);
	else if (record->type == RECORD_SWEPT)
		return on_swept(ingest, (const void *)record);
	return NULL;
}
