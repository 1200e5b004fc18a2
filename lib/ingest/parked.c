// What a look finds of a process's tasks holds until the next look, and becomes evidence for the
// judge, which makes samples of it.
#include "ingest/private.h"

#include "base/clock.h"

typedef struct {
	TaskEvidence evidence;
	const UnwoundStack *unwound;
	WaitTarget *target; // or NULL
} ParkedTask;

typedef struct {
	uint64_t thread; // the id of one of the process's
	int64_t from_ns; // up to which it has been emitted
	bool is_partial;
	GArray *tasks;	    // ParkedTask
	GHashTable *stacks; // ID(first frame) to UnwoundStack
} Parked;

static void parked_free(void *item)
{
	Parked *parked = item;

	array_each(ParkedTask, task, parked->tasks)
		g_free(task->target);
	g_array_unref(parked->tasks);
	g_hash_table_unref(parked->stacks);
	g_free(parked);
}

GHashTable *parked_new(void)
{
	return idmap_new(parked_free);
}

static void emit_task(Ingest *ingest, const ParkedTask *task, uint32_t thread, Span span)
{
	TaskEvidence evidence = task->evidence;
	Sample *sample = &evidence.sample;

	sample->time_ns = span.start_ns;
	sample->waited_ns = span_length(span);
	sample->weight = coarse_ns(ingest, (uint64_t)(evidence.tasks * (double)span_length(span)));
	sample->thread = thread;
	sample->stack = batch_add_stack(ingest->batch, task->unwound);
	sample->flags |= task->unwound->flags;
	if (task->target)
		wait_target_describe(task->target, ingest->batch->profile->dict, sample);
	g_array_append_val(ingest->batch->tasks, evidence);
}

// Returns whether the process is still known.
static bool emit(Ingest *ingest, Parked *parked, int64_t until_ns)
{
	TrackedThread *tracked = g_hash_table_lookup(ingest->threads, ID(parked->thread));
	Span span = { MAX(parked->from_ns, ingest->first_ns), coarse_ns(ingest, until_ns) };

	if (!tracked || !ingest->first_ns || !span_length(span))
		return tracked;
	array_each(const ParkedTask, task, parked->tasks)
		emit_task(ingest, task, tracked_index(ingest, tracked), span);
	parked->from_ns = span.end_ns;
	if (parked->is_partial)
		profile_note(
			ingest->batch->profile,
			"A process has over %d tasks, so a random part of them was read each time; their numbers and times are estimates.",
			MAX_FOLLOWED_TASKS);
	return true;
}

typedef struct {
	Ingest *ingest;
	int64_t until_ns;
} Flush;

static gboolean flush_one(void *id, void *parked, void *context)
{
	const Flush *flush = context;

	return !emit(flush->ingest, parked, flush->until_ns);
}

void parked_flush(Ingest *ingest, int64_t until_ns)
{
	g_hash_table_foreach_remove(ingest->parked, flush_one, &(Flush){ ingest, until_ns });
}

void parked_end(Ingest *ingest, uint64_t process_id, int64_t time_ns)
{
	Parked *parked = g_hash_table_lookup(ingest->parked, ID(process_id));

	if (parked)
		emit(ingest, parked, time_ns);
	g_hash_table_remove(ingest->parked, ID(process_id));
}

static void set_look(TaskEvidence *evidence, const struct tasks_record *record)
{
	evidence->look_ns = (int64_t)record->head.time_ns;
	evidence->sample.age_ms = CLAMP((evidence->look_ns - evidence->since_ns) / MILLISECOND, 0,
					UINT32_MAX);
}

// Whether the process's oldest unanswered request is from one of its own tasks.
static bool has_asked_itself(const struct tasks_record *record)
{
	const struct waited *all = &record->all_sockets, *sockets = record_task_sockets(record);

	for (uint32_t i = 0; all->owed_ns && i < record->socket_count; i++)
		if (sockets[i].target == TARGET_SERVER && sockets[i].id == all->owed_id)
			return true;
	return false;
}

static TaskEvidence evidence_of(const struct tasks_record *record, const struct parked_task *task,
				bool asked_itself)
{
	const struct waited *client = task->client ?
					      &record_task_sockets(record)[task->client - 1] :
					      NULL;
	bool has_client = client && client->target == TARGET_CLIENT;
	TaskEvidence evidence = {
		.sample = { .kind = SAMPLE_TASK,
			    .flags = SAMPLE_SUM |
				     (task->flags & TASK_AT_LEAST ? SAMPLE_AT_LEAST : 0),
			    .count = 1,
			    .target = task->flags & TASK_AWAITS_TASKS ? TARGET_TASK : TARGET_NONE },
		.tasks = task->tasks,
		.is_followed = task->flags & TASK_FOLLOWED,
		.has_client = has_client,
		.owes_itself = asked_itself && !has_client,
		.has_listener = record->all_sockets.flags & WAITED_HAS_LISTENER,
		.id = task->id,
		.awaited = task->awaited,
		.lock = task->lock,
		.held = { task->held[0], task->held[1] },
		.since_ns = task->since_ns,
		.born_ns = task->born_ns,
		.owed_ns = (int64_t)(has_client ? client : &record->all_sockets)->owed_ns,
	};

	set_look(&evidence, record);
	return evidence;
}

static void add_task(Parked *parked, const struct tasks_record *record,
		     const struct parked_task *task, bool asked_itself, WalkInputs inputs)
{
	void *key = ID(task->first_frame);
	ParkedTask added = { evidence_of(record, task, asked_itself),
			     g_hash_table_lookup(parked->stacks, key) };

	if (!added.unwound)
		g_hash_table_insert(parked->stacks, key,
				    (void *)(added.unwound = walk_task(record, task, inputs)));
	if (task->socket) {
		added.target = wait_target_new(&record_task_sockets(record)[task->socket - 1]);
		added.evidence.facts = added.target->facts;
	}
	g_array_append_val(parked->tasks, added);
}

static void repeat_look(Ingest *ingest, const struct tasks_record *record)
{
	Parked *parked = g_hash_table_lookup(ingest->parked, ID(record->who.process_id));

	if (!parked)
		return;
	emit(ingest, parked, (int64_t)record->head.time_ns);
	array_each(ParkedTask, task, parked->tasks)
		set_look(&task->evidence, record);
}

void parked_replace(Ingest *ingest, const struct tasks_record *record)
{
	const Process *process = g_hash_table_lookup(ingest->processes, ID(record->who.pid));
	int64_t look_ns = MAX(coarse_ns(ingest, record->head.time_ns), ingest->cut_ns);

	if (record->is_repeat)
		return repeat_look(ingest, record);
	parked_end(ingest, record->who.process_id, look_ns);
	ingest->batch->profile->lost[LOSS_TASKS] += record->moved;
	if (!process || process->id != record->who.process_id || !record->task_count)
		return;
	Parked parked = { record->who.id, look_ns, record->is_partial, array_new(ParkedTask),
			  idmap_new((GDestroyNotify)unwound_free) };
	bool asked_itself = has_asked_itself(record);
	for (uint32_t i = 0; i < record->task_count; i++)
		add_task(&parked, record, &record_tasks(record)[i], asked_itself,
			 ingest_walk_inputs(ingest, process));
	g_hash_table_insert(ingest->parked, ID(process->id), g_memdup2(&parked, sizeof(parked)));
}
