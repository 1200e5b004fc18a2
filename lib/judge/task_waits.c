// Decides whether a parked task holds up work. Nothing is seen of who wakes a task, so this goes by
// what it waits on, and by whether its wait fits into a request that has no answer yet.
#include "judge/judging.h"
#include "judge/task_links.h"

// A request that is older is a stream, or was never one.
#define MAX_REQUEST_NS MINUTE
// Older waits count for less once a place has had this much.
#define SITE_MEMORY_NS (600.0 * SECOND)

static uint64_t program_key(const Dict *dict, const Sample *sample)
{
	return hash_mix(g_str_hash(dict_label(dict, sample->thread, LABEL_COMM)));
}

static uint64_t acceptor_key(const Dict *dict, const Sample *sample, uint32_t frame)
{
	return program_key(dict, sample) +
	       g_str_hash(dict_string(dict, dict_frame(dict, frame)->function));
}

static void learn_acceptor(Judge *judge, const JudgedTask *task)
{
	const Dict *dict = judge->chunk->dict;
	uint32_t frame = task->stack->acceptor;

	if (frame && task->sample->target == TARGET_LISTENER)
		*(uint32_t *)recent_get(&judge->acceptors,
					acceptor_key(dict, task->sample, frame)) =
			dict_frame(dict, frame)->line;
}

// What such a function starts before its loop is for no connection.
static bool serves_connection(Judge *judge, const JudgedTask *task)
{
	const Dict *dict = judge->chunk->dict;
	const uint32_t *line = recent_find(&judge->acceptors,
					   acceptor_key(dict, task->sample, task->stack->starter));

	return task->stack->starter && line &&
	       dict_frame(dict, task->stack->starter)->line >= *line;
}

// What a process has sent to itself, and left so long, is only the last word of a handshake, as
// between a gRPC server and its own gateway.
static void drop_handshake(TaskEvidence *evidence)
{
	if (evidence->owes_itself && evidence->look_ns - evidence->owed_ns > UNSEEN_WORK_NS)
		evidence->owed_ns = 0;
}

// A wait that holds up a request began after that came. A library's helpers come and go with
// requests too, and among quick requests any new task would seem to be made for one.
static bool may_be_in_request(Judge *judge, const JudgedTask *task)
{
	const TaskEvidence *evidence = task->evidence;
	int64_t request_ns = evidence->look_ns - evidence->owed_ns;

	if (!evidence->owed_ns || request_ns > MAX_REQUEST_NS ||
	    evidence->since_ns + TICKS_NS < evidence->owed_ns)
		return false;
	return evidence->has_client || serves_connection(judge, task) ||
	       (task->stack->code == CODE_PROGRAM && request_ns > TICKS_NS &&
		evidence->born_ns >= evidence->owed_ns);
}

static bool has_known_start(const JudgedTask *task)
{
	return task->evidence->has_client || !(task->sample->flags & SAMPLE_AT_LEAST);
}

static bool is_long(const JudgedTask *task)
{
	return task->sample->age_ms * MILLISECOND > UNSEEN_WORK_NS;
}

// One that was in its wait when first seen teaches only once it is older than every request.
static void learn_site(Judge *judge, JudgedTask *task)
{
	TaskSite *site = task->site =
		recent_get(&judge->task_sites,
			   program_key(judge->chunk->dict, task->sample) + task->stack->site);
	double ns = (double)task->sample->waited_ns;

	task->may_be_in_request = may_be_in_request(judge, task);
	if (!task->evidence->is_followed || (task->may_be_in_request && !has_known_start(task)))
		return;
	if (site->ns > SITE_MEMORY_NS)
		*site = (TaskSite){ site->ns / 2, site->in_request_ns / 2, site->long_ns / 2 };
	site->ns += ns;
	site->in_request_ns += task->may_be_in_request ? ns : 0;
	site->long_ns += task->may_be_in_request && is_long(task) ? ns : 0;
}

// REASON_NONE if it holds none. For one whose own start is not known, its place speaks.
static Reason decide_request(const JudgedTask *task)
{
	const TaskSite *site = task->site;
	bool is_usual = most(site->in_request_ns, site->ns);
	bool awaits_news = task->kind != WAIT_SLEEP && task->sample->target != TARGET_SERVER;

	if (task->evidence->has_client ? !task->may_be_in_request :
	    has_known_start(task)      ? !task->may_be_in_request || !is_usual :
					 !task->evidence->owed_ns || !is_usual ||
					    (task->evidence->is_followed &&
					     !task->may_be_in_request))
		return task->may_be_in_request && !site->ns ? REASON_TOO_OLD : REASON_NONE;
	return awaits_news && (is_long(task) || most(site->long_ns, site->in_request_ns)) ?
		       REASON_LIKE_LONG_POLL :
		       REASON_IN_REQUEST;
}

// Somebody waits for a command, but not for each task of a server that was started as one.
static bool is_commands(const Judge *judge, const JudgedTask *task)
{
	return judge->is_command && !task->evidence->has_listener &&
	       task->stack->code == CODE_PROGRAM;
}

static bool awaits_own_process(const Judge *judge, const JudgedTask *task)
{
	return task->sample->target == TARGET_SERVER &&
	       task->sample->peer.pid == dict_thread(judge->chunk->dict, task->sample->thread)->pid;
}

// A library's reader is left having spoken last by each keep-alive of some protocols.
static Reason decide_question(const Judge *judge, const JudgedTask *task)
{
	const TaskEvidence *evidence = task->evidence;
	uint32_t pid = task->sample->peer.pid;

	if (!(evidence->facts.flags & WAITED_ASKED) || awaits_own_process(judge, task))
		return REASON_LISTENS;
	if (pid &&
	    most((double)idmap_get(judge->held, pid), (double)span_length(judge->chunk->window)))
		return REASON_BUSY_PEER;
	if (is_commands(judge, task))
		return REASON_COMMAND;
	if (task->stack->code < CODE_PROGRAM ||
	    evidence->look_ns - evidence->facts.asked_ns > UNSEEN_WORK_NS)
		return REASON_RESTING_PEER;
	return pid ? REASON_UNSEEN_WORK : REASON_REMOTE;
}

static Reason decide(const Judge *judge, const JudgedTask *task)
{
	uint16_t target = task->sample->target;

	if (task->kind == WAIT_LOCK)
		return REASON_LOCK;
	if (task->kind == WAIT_COLLECTION)
		return REASON_PAUSED;
	if (task->evidence->facts.flags & WAITED_FULL)
		return REASON_OUTPUT;
	if (target == TARGET_LISTENER || target == TARGET_CLIENT)
		return REASON_LISTENS;
	// The request that its process owes can be the one that it has sent itself.
	if (awaits_own_process(judge, task) && !task->evidence->has_client)
		return REASON_LISTENS;
	Reason reason = decide_request(task);
	if (reason)
		return reason;
	if (target == TARGET_SERVER)
		return decide_question(judge, task);
	if (task->kind != WAIT_SLEEP)
		return REASON_NO_WORK;
	return is_commands(judge, task) ? REASON_COMMAND : REASON_TIMER;
}

static void decide_look(Judge *judge, JudgedTask *tasks, size_t count)
{
	const Dict *dict = judge->chunk->dict;

	for (JudgedTask *task = tasks; task < tasks + count; task++) {
		if (task->sample->target == TARGET_SERVER)
			task_find_other_end(judge, task->evidence);
		task->sample->reason = decide(judge, task);
	}
	tasks_link(dict, tasks, count);
	for (const JudgedTask *task = tasks; task < tasks + count; task++)
		if (reason_is_delay(task->sample->reason))
			idmap_add(judge->tasks_held, dict_thread(dict, task->sample->thread)->pid,
				  task->sample->weight);
}

static bool is_same_look(const JudgedTask *a, const JudgedTask *b)
{
	return a->sample->thread == b->sample->thread && a->sample->time_ns == b->sample->time_ns;
}

void tasks_decide(Judge *judge)
{
	size_t count = judge->tasks->len;

	if (!count)
		return;
	g_autoptr(TaskStacks) stacks = task_stacks_new(judge->chunk->dict);
	g_autoptr(WaitKinds) kinds = wait_kinds_new(judge->chunk->dict);
	g_autofree JudgedTask *tasks = g_new(JudgedTask, count);
	for (size_t i = 0; i < count; i++) {
		TaskEvidence *evidence = &g_array_index(judge->tasks, TaskEvidence, i);
		tasks[i] = (JudgedTask){ evidence, &evidence->sample,
					 task_stacks_get(stacks, evidence->sample.stack),
					 wait_kinds_get(kinds, &evidence->sample) };
		drop_handshake(evidence);
		learn_acceptor(judge, &tasks[i]);
	}
	for (size_t i = 0; i < count; i++)
		learn_site(judge, &tasks[i]);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && is_same_look(&tasks[first], &tasks[end]))
			end++;
		decide_look(judge, tasks + first, end - first);
	}
}
