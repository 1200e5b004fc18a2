#include "runtime/task_watch.h"

#include "base/clock.h"
#include "runtime/task_sampler.h"

// Between looks, in periods of the CPU's sampling. The first is for a process that has lately owed
// a client an answer.
#define SERVING_PERIODS 10
#define QUIET_PERIODS 50
#define SERVING_NS (30 * SECOND)
// All looks together may take this much CPU time in each period: at 49 Hz, half a percent.
#define BUDGET_NS (100 * MICROSECOND)
// A look at a part of very many tasks brings so many stacks that half as many looks will do.
#define PARTIAL_COST_FACTOR 2
#define MAX_BUDGET_SHARE 0.1
#define MAX_PAUSE_NS (30 * SECOND)
// A process without tasks can still import what makes them.
#define RETRY_NS (10 * SECOND)
#define SWEEPS_TO_FORGET 3
// A reader forgets a process that it is not asked about.
#define MAX_UNREAD_NS (20 * SECOND)

typedef struct {
	struct identity who;
	struct interpreter runtime;
	uint64_t seen_sweep;
	int64_t next_ns; // 0 while it is not looked at
	int64_t serving_until_ns, avoid_until_ns;
	int64_t costs_ns[3];	 // of its latest looks
	int64_t read_ns, ran_ns; // when it was last read, and its CPU time then
	uint32_t first_slot;	 // of its descriptors, for the next look at its sockets
	bool has_tasks;
} Watched;

struct TaskWatch {
	Readers *readers;
	CodeSender *codes;
	const RuntimeHooks *hooks;
	GHashTable *processes; // ID(process id) to Watched
	GQueue made;	       // records, in the order of time
	uint64_t sweeps;
	int64_t next_ns, cost_ns; // of all processes
};

TaskWatch *task_watch_new(Readers *readers, CodeSender *codes, const RuntimeHooks *hooks)
{
	TaskWatch watch = { readers, codes, hooks, idmap_new(g_free), .next_ns = INT64_MAX };
	return g_memdup2(&watch, sizeof(watch));
}

void task_watch_free(TaskWatch *watch)
{
	g_queue_clear_full(&watch->made, g_free);
	g_hash_table_unref(watch->processes);
	g_free(watch);
}

static gboolean is_stale(void *id, void *watched, void *watch)
{
	return ((TaskWatch *)watch)->sweeps - ((Watched *)watched)->seen_sweep >= SWEEPS_TO_FORGET;
}

void task_watch_tidy(TaskWatch *watch)
{
	watch->sweeps++;
	g_hash_table_foreach_remove(watch->processes, is_stale, watch);
}

// The first looks read every stack, and so does one after a burst.
static int64_t usual_cost_ns(const Watched *watched)
{
	return MIN(watched->costs_ns[0], MIN(watched->costs_ns[1], watched->costs_ns[2]));
}

static void note_cost(Watched *watched, int64_t cost_ns)
{
	memmove(watched->costs_ns + 1, watched->costs_ns, 2 * sizeof(*watched->costs_ns));
	watched->costs_ns[0] = cost_ns;
}

// What a look finds holds until the next, so the pause must not depend on that.
static int64_t choose_pause_ns(const TaskWatch *watch, const Watched *watched, int64_t now_ns)
{
	double period_ns = (double)watch->hooks->period_ns;
	double share = MIN(BUDGET_NS / period_ns, MAX_BUDGET_SHARE);
	double usual_ns = period_ns *
			  (now_ns < watched->serving_until_ns ? SERVING_PERIODS : QUIET_PERIODS);
	double affordable_ns = MIN((double)watch->cost_ns / share, MAX_PAUSE_NS);

	return (int64_t)(MAX(usual_ns, affordable_ns) * g_random_double_range(0.5, 1.5));
}

void task_watch_see(TaskWatch *watch, const struct event *event, const struct interpreter *runtime,
		    bool may_begin)
{
	const struct identity *who = &event->who;
	Watched *watched = g_hash_table_lookup(watch->processes, ID(who->process_id));

	if (!watch->hooks->period_ns || (!watched && !may_begin))
		return;
	if (event->head.type == RECORD_EXIT && event->flags & EVENT_LAST)
		g_hash_table_remove(watch->processes, ID(who->process_id));
	if (event->flags & EVENT_NO_USER || event->head.type == RECORD_EXIT)
		return;
	if (!watched || watched->runtime.root != runtime->root)
		g_hash_table_insert(watch->processes, ID(who->process_id),
				    watched = g_memdup2(&(Watched){ *who, *runtime },
							sizeof(Watched)));
	if (who->tid == who->pid)
		watched->who = *who;
	watched->seen_sweep = watch->sweeps;
	if (may_begin && !watched->next_ns &&
	    (int64_t)event->head.time_ns >= watched->read_ns + RETRY_NS) {
		watched->next_ns = monotonic_ns() + SERVING_PERIODS * watch->hooks->period_ns;
		watch->next_ns = MIN(watch->next_ns, watched->next_ns);
	}
}

static bool is_sound(const struct parked_task *task, const TaskLook *look)
{
	return task->frame_count <= MAX_TASK_FRAMES && task->first_frame <= look->frame_count &&
	       task->frame_count <= look->frame_count - task->first_frame && task->tasks >= 1 &&
	       task->tasks <= UINT32_MAX / MAX_DRAWN_TASKS && task->socket <= INT32_MAX &&
	       task->client <= INT32_MAX && task->since_ns > 0 && task->born_ns >= 0;
}

// The reply may be from a subverted worker. Returns a record without sockets, or NULL.
static struct tasks_record *take_reply(Bytes reply, int64_t time_ns, TaskLook *look)
{
	if (reply.size < sizeof(*look))
		return NULL;
	memcpy(look, reply.data, sizeof(*look));
	size_t size = look->task_count * sizeof(struct parked_task) +
		      look->frame_count * sizeof(struct heap_frame);
	if (reply.size != sizeof(*look) + size ||
	    look->task_count > MAX_FOLLOWED_TASKS + MAX_DRAWN_TASKS ||
	    look->frame_count > look->task_count * MAX_TASK_FRAMES)
		return NULL;
	g_autofree struct tasks_record *record = RECORD_NEW(tasks_record, RECORD_TASKS, time_ns,
							    size);
	memcpy(record + 1, reply.data + sizeof(*look), size);
	record->task_count = look->task_count;
	record->frame_count = look->frame_count;
	record->moved = MIN(look->moved, MAX_FOLLOWED_TASKS + MAX_DRAWN_TASKS);
	record->is_partial = look->is_partial;
	for (uint32_t i = 0; i < record->task_count; i++)
		if (!is_sound(&record_tasks(record)[i], look))
			return NULL;
	return g_steal_pointer(&record);
}

// Turns 1 plus a descriptor into 1 plus its index among those.
static void ask_about(uint32_t *socket, GArray *descriptors)
{
	if (*socket)
		*socket = g_array_append_vals(descriptors, &(int32_t){ (int32_t)*socket - 1 }, 1)
				  ->len;
}

// Of many sockets, one look covers only a part. The next goes on from there, unless this one has
// found a request. Returns the record, perhaps moved.
static struct tasks_record *add_sockets(const RuntimeHooks *hooks, Watched *watched,
					struct tasks_record *record)
{
	g_autoptr(GArray) descriptors = array_new(int32_t);

	for (uint32_t i = 0; i < record->task_count; i++) {
		ask_about(&record_tasks(record)[i].socket, descriptors);
		ask_about(&record_tasks(record)[i].client, descriptors);
	}
	g_array_append_vals(descriptors, &(int32_t){ ~(int32_t)watched->first_slot }, 1);
	size_t size = descriptors->len * sizeof(struct waited);
	record = g_realloc(record, record->head.size += size);
	record->socket_count = descriptors->len - 1;
	struct waited *sockets = memset(record_task_sockets(record), 0, size);
	if (hooks->describe_descriptors)
		hooks->describe_descriptors(hooks->kernel, watched->who.tid,
					    (int32_t *)descriptors->data, descriptors->len,
					    sockets);
	record->all_sockets = sockets[record->socket_count];
	if (record->all_sockets.owed_ns)
		watched->serving_until_ns = (int64_t)record->head.time_ns + SERVING_NS;
	else
		watched->first_slot = (watched->first_slot + MAX_SOCKETS) & INT32_MAX;
	return record;
}

static void send_codes(TaskWatch *watch, ReadFrom from, const struct tasks_record *record)
{
	CodeRequest request = { from, (int64_t)record->head.time_ns };

	if (!runtimes[from.interpreter->runtime]->describe)
		return;
	for (uint32_t i = 0; i < record->frame_count; i++)
		code_sender_want(watch->codes, &request, &record_task_frames(record)[i]);
	code_sender_send(watch->codes, &request);
}

static void pass_on(TaskWatch *watch, const Watched *watched, struct tasks_record *record)
{
	record->who = watched->who;
	record->runtime = watched->runtime.runtime;
	g_queue_push_tail(&watch->made, record);
}

// The tasks of a process that has not run are as they were. Returns whether that is so.
static bool repeat_look(TaskWatch *watch, Watched *watched)
{
	int64_t now_ns = monotonic_ns(), ran_ns = watched->ran_ns;

	watched->ran_ns = cpu_time_ns((pid_t)watched->who.pid);
	if (!ran_ns || watched->ran_ns != ran_ns || !watched->has_tasks ||
	    now_ns - watched->read_ns > MAX_UNREAD_NS)
		return false;
	struct tasks_record *record = RECORD_NEW(tasks_record, RECORD_TASKS, now_ns, 0);
	record->is_repeat = true;
	pass_on(watch, watched, record);
	watched->next_ns = now_ns + choose_pause_ns(watch, watched, now_ns);
	return true;
}

static void look_at(TaskWatch *watch, Watched *watched)
{
	ReadFrom from = { &watched->who, watched->who.pid, &watched->runtime,
			  &watched->avoid_until_ns };
	int64_t now_ns = monotonic_ns(), own_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	g_autoptr(GBytes) reply = readers_ask(watch->readers, &from, READER_LOOK_AT_TASKS,
					      (Bytes){});
	TaskLook look;
	struct tasks_record *record = reply ? take_reply(bytes_in(reply), now_ns, &look) : NULL;

	watched->next_ns = record ? now_ns + choose_pause_ns(watch, watched, now_ns) : 0;
	watched->read_ns = now_ns;
	if (!record && watched->has_tasks)
		pass_on(watch, watched, RECORD_NEW(tasks_record, RECORD_TASKS, now_ns, 0));
	watched->has_tasks = record;
	if (!record)
		return;
	record = add_sockets(watch->hooks, watched, record);
	send_codes(watch, from, record);
	pass_on(watch, watched, record);
	own_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - own_ns;
	int64_t cost_ns = own_ns + (int64_t)MIN(look.cost_ns, SECOND);
	note_cost(watched, look.is_partial ? PARTIAL_COST_FACTOR * cost_ns : cost_ns);
}

static void add_cost(void *id, void *item, void *watch)
{
	const Watched *watched = item;

	((TaskWatch *)watch)->cost_ns += watched->next_ns ? usual_cost_ns(watched) : 0;
}

int64_t task_watch_look(TaskWatch *watch)
{
	int64_t now_ns = monotonic_ns();
	GHashTableIter at;
	Watched *watched;

	if (now_ns < watch->next_ns)
		return watch->next_ns;
	watch->next_ns = INT64_MAX;
	// Before the looks, or a process that has ended since would lengthen their pauses.
	watch->cost_ns = 0;
	g_hash_table_foreach(watch->processes, add_cost, watch);
	for (g_hash_table_iter_init(&at, watch->processes);
	     g_hash_table_iter_next(&at, NULL, (void **)&watched);) {
		if (watched->next_ns && watched->next_ns <= now_ns && !repeat_look(watch, watched))
			look_at(watch, watched);
		watch->next_ns = MIN(watch->next_ns, watched->next_ns ?: INT64_MAX);
	}
	return watch->next_ns;
}

void task_watch_emit_until(TaskWatch *watch, int64_t time_ns)
{
	while (watch->made.head &&
	       (int64_t)((struct record *)watch->made.head->data)->time_ns <= time_ns)
		watch->hooks->emit(watch->hooks->sink, g_queue_pop_head(&watch->made));
}
