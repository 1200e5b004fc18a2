#include "analysis/runs.h"

#include "analysis/stored_runs.h"
#include "analysis/thresholds.h"
#include "classify/tasks.h"

typedef struct {
	uint32_t node;
	bool has_waited;
	int64_t first_ns, unsure_ns; // the second is the thread's at that time
	int64_t longest_wait_ns;
	bool is_in_task;
	bool repeats; // it, or a wait within it, came again with nothing to tell the calls apart
} OpenRun;

// When a node was last left, and when it last waited itself.
typedef struct {
	uint64_t stretch; // in which that was
	int64_t closed_ns;
	uint64_t wait_thread;
	int64_t waited_ns;
} LastSeen;

// The open runs of one thread, outermost first. They were all last seen at last_ns.
typedef struct {
	GArray *runs;
	int64_t last_ns;
	int64_t unsure_ns; // the sum of the gaps that held a wait at an unknown place
	uint64_t task_id;
	guint from_start, idled; // so many of the outermost are RUN_AT_START, and RUN_IDLE
} OpenRuns;

typedef struct {
	uint64_t thread_id;
	int64_t time_ns;
	uint32_t sample;
} Event;

typedef struct {
	const Tree *tree;
	RunVisitor visit;
	void *context;
	uint32_t thread;
	GArray *path; // to leaf
	uint32_t leaf;
	// A stack without its root says nothing about the callers, so it closes none of their runs.
	OpenRuns whole, rootless;
	LastSeen *last_seen;  // for each node
	uint8_t *task_frames; // for each frame: 0 until known, then 1 plus whether it runs tasks
	uint64_t stretch;     // counts up whenever a thread blocks, and from one thread to the next
} Inference;

// A single wait is one call's. Beyond that, a task's call can be parked and go on elsewhere, and a
// run whose ends were not seen may be a loop's.
static bool may_be_joined(const OpenRun *open, int64_t length_ns, uint32_t flags)
{
	if (open->is_in_task && !open->longest_wait_ns)
		return true;
	return (double)open->longest_wait_ns < MOST_OF_COST * (double)length_ns &&
	       (open->repeats || open->is_in_task || flags & (RUN_CUT | RUN_AT_START));
}

static void close_runs(Inference *inference, OpenRuns *opened, guint keep, int64_t now_ns,
		       uint32_t flags)
{
	for (guint i = keep; i < opened->runs->len; i++) {
		const OpenRun *open = &g_array_index(opened->runs, OpenRun, i);
		bool is_unsure = (double)(opened->unsure_ns - open->unsure_ns) >
				 MAX_UNSURE_SHARE * (double)(opened->last_ns - open->first_ns);
		Run run = { open->first_ns,
			    { opened->last_ns - open->first_ns, now_ns - open->first_ns },
			    inference->thread,
			    1,
			    flags | (i < opened->from_start ? RUN_AT_START : 0) |
				    (i < opened->idled ? RUN_IDLE : 0) |
				    (is_unsure ? RUN_MAY_BE_MANY : 0),
			    tree_node(inference->tree, open->node)->stack };
		run.flags |= may_be_joined(open, (int64_t)run.ns[CONSERVATIVE], run.flags) ?
				     RUN_MAY_BE_JOINED :
				     0;
		inference->last_seen[open->node].stretch = inference->stretch;
		inference->last_seen[open->node].closed_ns = now_ns;
		inference->visit(inference->context, open->node, &run);
	}
	g_array_set_size(opened->runs, MIN(keep, opened->runs->len));
	opened->from_start = MIN(opened->from_start, keep);
	opened->idled = MIN(opened->idled, keep);
}

static void cut_all(Inference *inference, uint32_t flags)
{
	close_runs(inference, &inference->whole, 0, inference->whole.last_ns, RUN_CUT | flags);
	close_runs(inference, &inference->rootless, 0, inference->rootless.last_ns, RUN_CUT);
}

// The place in the path of the call that waits: the function that entered the kernel, or for a
// thread that was interrupted, the kernel's first.
static guint blocking_call(const Inference *inference, const Sample *sample)
{
	const GArray *path = inference->path;
	guint user = path->len;

	while (user && tree_frame(inference->tree, g_array_index(path, uint32_t, user - 1))->flags &
			       FRAME_KERNEL)
		user--;
	if (!user) // A kernel thread: only its last function.
		return MAX(path->len, 1) - 1;
	return sample->syscall || (user == path->len && sample->kind == SAMPLE_BLOCKED) ? user - 1 :
											  user;
}

static bool runs_tasks(const Inference *inference, uint32_t node)
{
	uint32_t frame = tree_node(inference->tree, node)->frame;
	uint8_t *known = &inference->task_frames[frame];

	*known = *known ?: 1 + frame_runs_tasks(inference->tree->profile->dict, frame);
	return *known > 1;
}

// The place in the path where the task's own frames begin: after its scheduler's, and for a script
// after the interpreter's among those.
static guint task_start(const Inference *inference)
{
	const uint32_t *path = (const uint32_t *)inference->path->data;
	guint at = 0, end = inference->path->len;

	while (at < end && !runs_tasks(inference, path[at]))
		at++;
	uint16_t managed = at < end ? tree_frame(inference->tree, path[at])->flags & FRAME_MANAGED :
				      0;
	while (at < end &&
	       (runs_tasks(inference, path[at]) ||
		(tree_frame(inference->tree, path[at])->flags & FRAME_MANAGED) != managed))
		at++;
	return at;
}

static void open_run(Inference *inference, OpenRuns *opened, uint32_t node, const Sample *sample,
		     int64_t now_ns)
{
	const Profile *profile = inference->tree->profile;
	const LastSeen *last = &inference->last_seen[node];
	OpenRun run = { node, false, now_ns, opened->unsure_ns };

	run.is_in_task = runs_tasks(inference, node) ||
			 (opened->runs->len &&
			  g_array_index(opened->runs, OpenRun, opened->runs->len - 1).is_in_task);
	run.repeats = last->stretch == inference->stretch && now_ns > last->closed_ns &&
		      now_ns - last->closed_ns < IN_A_ROW_PERIODS * (int64_t)profile->period_ns;
	g_array_append_val(opened->runs, run);
}

// A function in which the same wait comes twice has a loop, or is itself called in one.
static void add_wait(Inference *inference, OpenRuns *opened, const Sample *sample, int64_t now_ns)
{
	const GArray *path = inference->path;
	LastSeen *last = &inference->last_seen[g_array_index(path, uint32_t, path->len - 1)];
	bool is_new = !(sample->flags & SAMPLE_CONTINUES);
	bool has_waited = is_new && last->wait_thread == sample->thread + 1;
	int64_t wait_ns = sample->flags & SAMPLE_SPAN ?
				  (int64_t)(sample->waited_ns + sample->weight) :
				  0;

	array_each(OpenRun, run, opened->runs) {
		run->longest_wait_ns = MAX(run->longest_wait_ns, wait_ns);
		run->repeats |= has_waited && run->first_ns <= last->waited_ns &&
				run->first_ns < now_ns;
	}
	last->wait_thread = sample->thread + 1;
	last->waited_ns = now_ns;
	inference->stretch++;
}

static void observe(Inference *inference, OpenRuns *opened, const Sample *sample)
{
	const uint32_t *path = (const uint32_t *)inference->path->data;
	int64_t now_ns = MAX(sample->time_ns, opened->last_ns);
	bool is_wait = sample->kind == SAMPLE_BLOCKED || sample->kind == SAMPLE_RUNNABLE;
	// The outermost frame is never called twice.
	guint call = is_wait ? blocking_call(inference, sample) ?: 1 : G_MAXUINT, common = 0;

	guint most = MIN(opened->runs->len, inference->path->len);

	if (sample->kept && !(sample->flags & SAMPLE_CONTINUES))
		most = MIN(most, sample->kept);
	if (sample->task_id != opened->task_id && !(sample->flags & SAMPLE_CONTINUES))
		most = MIN(most, task_start(inference));
	opened->task_id = sample->task_id;
	for (; common < most; common++) {
		const OpenRun *run = &g_array_index(opened->runs, OpenRun, common);
		// Two waits never share a run of the blocking call.
		if (run->node != path[common] ||
		    (common == call && run->has_waited && !(sample->flags & SAMPLE_CONTINUES)))
			break;
	}
	close_runs(inference, opened, common, now_ns, 0);
	if (common && sample->flags & SAMPLE_AFTER_UNKNOWN_WAIT)
		opened->unsure_ns += now_ns - opened->last_ns;
	for (guint i = common; i < inference->path->len; i++)
		open_run(inference, opened, path[i], sample, now_ns);
	if (sample->kind == SAMPLE_BLOCKED && inference->path->len)
		add_wait(inference, opened, sample, now_ns);
	if (call < opened->runs->len)
		g_array_index(opened->runs, OpenRun, call).has_waited = true;
	if (!opened->last_ns)
		opened->from_start = MIN(opened->runs->len,
					 sample->flags & SAMPLE_CONTINUES ? G_MAXUINT : call);
	if (sample->flags & SAMPLE_IDLE)
		opened->idled = opened->runs->len;
	opened->last_ns = MAX(now_ns, sample_end(sample));
}

// Even a stack without its root shows that the last wait and the kernel's calls are over.
static void close_leaf_end(Inference *inference, int64_t now_ns)
{
	guint keep = 0;

	array_each(const OpenRun, run, inference->whole.runs) {
		if (keep && (run->has_waited ||
			     tree_frame(inference->tree, run->node)->flags & FRAME_KERNEL))
			break;
		keep++;
	}
	if (keep == inference->whole.runs->len)
		return;
	close_runs(inference, &inference->whole, keep, now_ns, 0);
	inference->whole.last_ns = now_ns; // A caller lasts at least as long as its callee.
}

static void add_event(Inference *inference, uint32_t index)
{
	const Sample *sample = &g_array_index(inference->tree->profile->samples, Sample, index);
	OpenRuns *rootless = &inference->rootless;

	if (sample->flags & SAMPLE_LOST)
		return cut_all(inference, 0);
	inference->thread = sample->thread;
	if (inference->leaf != inference->tree->sample_nodes[index]) {
		inference->leaf = inference->tree->sample_nodes[index];
		tree_path(inference->tree, inference->leaf, inference->path);
	}
	if (sample->flags & SAMPLE_INCOMPLETE) {
		if (!(sample->flags & SAMPLE_CONTINUES))
			close_leaf_end(inference, MAX(sample->time_ns, inference->whole.last_ns));
		return observe(inference, rootless, sample);
	}
	close_runs(inference, rootless, 0, MAX(sample->time_ns, rootless->last_ns), 0);
	observe(inference, &inference->whole, sample);
}

static int by_thread_and_time(const void *left, const void *right)
{
	const Event *a = left, *b = right;
	return COMPARE(a->thread_id, b->thread_id) ?: COMPARE(a->time_ns, b->time_ns);
}

static GArray *sorted_events(const Profile *profile)
{
	GArray *events = g_array_sized_new(FALSE, FALSE, sizeof(Event), profile->samples->len);
	bool has_waits = profile_offers(profile, METRIC_BLOCKED);

	for (guint i = 0; i < profile->samples->len; i++) {
		const Sample *sample = &g_array_index(profile->samples, Sample, i);
		Event event = { dict_thread(profile->dict, sample->thread)->id, sample->time_ns,
				i };
		// The stack of a context switch would fall inside its wait, and split the run.
		bool is_beside_waits = sample->kind == SAMPLE_EXTRA && has_waits;
		if (!(sample->flags & SAMPLE_ROLLED) && !is_beside_waits &&
		    sample->kind != SAMPLE_TASK)
			g_array_append_val(events, event);
	}
	g_array_sort(events, by_thread_and_time); // Stable, so the parts of a wait stay in order.
	return events;
}

// Id 0 is the softirqs of all idle CPUs, whose stacks have nothing to do with each other.
static bool is_continuous(const Profile *profile, const Event *before, const Event *event)
{
	const Sample *samples = (const Sample *)profile->samples->data;

	if (!event->thread_id || before->thread_id != event->thread_id ||
	    dict_thread(profile->dict, samples[before->sample].thread)->exec_id !=
		    dict_thread(profile->dict, samples[event->sample].thread)->exec_id)
		return false;
	array_each(const Span, gap, profile->gaps)
		if (before->time_ns < gap->start_ns && event->time_ns >= gap->start_ns)
			return false;
	return true;
}

static void infer_runs(const Tree *tree, RunVisitor visit, void *context)
{
	g_autoptr(GArray) events = sorted_events(tree->profile);
	g_autoptr(GArray) path = array_new(uint32_t);
	g_autoptr(GArray) whole = array_new(OpenRun);
	g_autoptr(GArray) rootless = array_new(OpenRun);
	g_autofree LastSeen *last_seen = g_new0(LastSeen, tree->nodes->len);
	g_autofree uint8_t *task_frames = g_malloc0(tree->profile->dict->frames.count);
	Inference inference = { tree,	   visit,	 context,   0,		 path, 0,
				{ whole }, { rootless }, last_seen, task_frames, 1 };

	array_each(const Event, event, events) {
		if (event != (const Event *)events->data &&
		    !is_continuous(tree->profile, event - 1, event)) {
			cut_all(&inference, RUN_AT_END);
			inference.whole.last_ns = inference.rootless.last_ns = 0;
			inference.stretch++;
		}
		add_event(&inference, event->sample);
	}
	cut_all(&inference, RUN_AT_END);
}

void runs_each(const Tree *tree, RunVisitor visit, void *context)
{
	if (!tree->profile->runs->len)
		return infer_runs(tree, visit, context);

	RunJoiner *joiner = run_joiner_new(tree, visit, context);
	infer_runs(tree, run_joiner_add, joiner);
	run_joiner_finish(joiner);
}
