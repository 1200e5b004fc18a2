#include "judge/task_links.h"

#include "judge/judging.h"

// A waiter is parked on a word this far into its lock at most.
#define LOCK_BYTES 12
#define MAX_AWAITED 8

static bool holds_up(const JudgedTask *task)
{
	return !reason_is_idle(task->sample->reason);
}

static void set_peer(const Dict *dict, JudgedTask *task, const JudgedTask *other)
{
	const Thread *thread = dict_thread(dict, task->sample->thread);

	task->sample->peer = (SamplePeer){ .pid = thread->pid,
					   .name = thread->labels[LABEL_COMM],
					   .stack = other->sample->stack };
	task->sample->flags |= SAMPLE_OTHER_END | SAMPLE_OWN_PEER;
}

// The other's wait is then this one's, and counts only once.
static void take_over(JudgedTask *task, JudgedTask *other)
{
	Sample *sample = task->sample;

	sample->target = other->sample->target;
	sample->waiting_on = other->sample->waiting_on;
	sample->peer = other->sample->peer;
	sample->flags |= other->sample->flags & (SAMPLE_OTHER_END | SAMPLE_OWN_PEER);
	other->sample->reason = REASON_OTHER_TASK_COUNTS;
}

static bool reads_answer(const JudgedTask *task)
{
	const TaskEvidence *evidence = task->evidence;

	return task->sample->target == TARGET_SERVER && evidence->facts.flags & WAITED_ASKED &&
	       evidence->owed_ns && evidence->facts.asked_ns + TICKS_NS >= evidence->owed_ns &&
	       task->sample->reason != REASON_IN_REQUEST;
}

// A client library reads each connection in a task of its own, and its caller waits on a channel
// in the same package. With several servers, nothing says which one that is for.
static void link_readers(JudgedTask *tasks, size_t count)
{
	g_autoptr(GHashTable) readers = idmap_new(NULL), mixed = idmap_new(NULL);
	g_autoptr(GHashTable) taken = idmap_new(NULL);

	for (JudgedTask *task = tasks; task < tasks + count; task++) {
		void *package = ID(task->stack->outer_package);
		const JudgedTask *other = g_hash_table_lookup(readers, package);
		if (reads_answer(task) && !other)
			g_hash_table_insert(readers, package, task);
		else if (reads_answer(task) &&
			 other->sample->waiting_on != task->sample->waiting_on)
			g_hash_table_add(mixed, package);
	}
	for (JudgedTask *task = tasks; task < tasks + count; task++) {
		void *package = ID(task->stack->inner_package);
		JudgedTask *reader = g_hash_table_lookup(readers, package);
		if (!reader || task->kind != WAIT_QUEUE || !holds_up(task))
			continue;
		task->sample->reason = REASON_IN_REQUEST;
		g_hash_table_add(taken, package);
		if (!g_hash_table_contains(mixed, package))
			take_over(task, reader);
	}
	for (JudgedTask *task = tasks; task < tasks + count; task++)
		if (reads_answer(task) &&
		    g_hash_table_contains(taken, ID(task->stack->outer_package)))
			task->sample->reason = REASON_OTHER_TASK_COUNTS;
}

static void link_holders(const Dict *dict, JudgedTask *tasks, size_t count)
{
	g_autoptr(GHashTable) holders = idmap_new(NULL);

	for (JudgedTask *task = tasks; task < tasks + count; task++)
		for (int i = 0; i < MAX_HELD_LOCKS && task->evidence->held[i]; i++)
			if (task->evidence->lock - task->evidence->held[i] > LOCK_BYTES)
				g_hash_table_insert(holders, ID(task->evidence->held[i]), task);
	for (JudgedTask *task = tasks; task < tasks + count; task++) {
		JudgedTask *holder = NULL;
		for (int back = 0; task->kind == WAIT_LOCK && !holder && back <= LOCK_BYTES;
		     back += 4)
			holder = g_hash_table_lookup(holders, ID(task->evidence->lock - back));
		if (!holder)
			continue;
		set_peer(dict, task, holder);
		if (!reason_is_delay(holder->sample->reason))
			holder->sample->reason = REASON_WAITED_ON;
	}
}

// Of two tasks of which one awaits the other, the one that shows more of the program's own code
// counts, and else the awaited one. Returns that one if it does.
static JudgedTask *link_awaited(const Dict *dict, JudgedTask *task, JudgedTask *other)
{
	uint16_t reason = task->sample->reason;

	set_peer(dict, task, other);
	if (!holds_up(task))
		return NULL;
	if (other->stack->code < task->stack->code) {
		if (other->sample->target == TARGET_SERVER)
			take_over(task, other);
		other->sample->reason = REASON_OTHER_TASK_COUNTS;
		return NULL;
	}
	task->sample->reason = REASON_OTHER_TASK_COUNTS;
	if (!reason_is_delay(other->sample->reason))
		other->sample->reason = reason;
	return other;
}

static void link_all_awaited(const Dict *dict, JudgedTask *tasks, size_t count)
{
	g_autoptr(GHashTable) by_id = idmap_new(NULL);

	for (JudgedTask *task = tasks; task < tasks + count; task++)
		g_hash_table_insert(by_id, ID(task->evidence->id), task);
	for (JudgedTask *first = tasks; first < tasks + count; first++) {
		JudgedTask *task = first, *other;
		for (int steps = 0;
		     task && task->evidence->awaited && steps < MAX_AWAITED &&
		     (other = g_hash_table_lookup(by_id, ID(task->evidence->awaited)));
		     steps++)
			task = link_awaited(dict, task, other);
	}
}

void tasks_link(const Dict *dict, JudgedTask *tasks, size_t count)
{
	link_readers(tasks, count);
	link_holders(dict, tasks, count);
	link_all_awaited(dict, tasks, count);
}
