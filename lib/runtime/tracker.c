#include "runtime/tracker.h"

#include "base/clock.h"
#include "runtime/code_objects.h"
#include "runtime/runtime_workers.h"

// Fewer than CodeObjects keeps, so that each is sent again before it is forgotten there.
#define MAX_SENT_CODES (MAX_CODE_OBJECTS / 2)
#define CODE_RETRY_NS (200 * MILLISECOND)

struct RuntimeTracker {
	RuntimeHooks hooks;
	RuntimeWorkers *workers;
	GHashTable *sent_codes; // ID(key) to ID(the time from which an event may ask for it again)
};

RuntimeTracker *runtime_tracker_new(Binaries *binaries, RuntimeHooks hooks)
{
	RuntimeTracker tracker = { hooks, runtime_workers_new(binaries), idmap_new(NULL) };
	return g_memdup2(&tracker, sizeof(tracker));
}

void runtime_tracker_free(RuntimeTracker *tracker)
{
	runtime_workers_free(tracker->workers);
	g_hash_table_unref(tracker->sent_codes);
	g_free(tracker);
}

void runtime_tracker_tidy(RuntimeTracker *tracker)
{
	runtime_workers_tidy(tracker->workers);
}

bool runtimes_attach(RuntimeTracker *tracker, ProcessRuntimes *process,
		     const struct map_record *map)
{
	bool may_be_interpreter = false;
	struct interpreter found;

	for (RuntimeId id = 0; id < RUNTIME_COUNT; id++) {
		if (!runtimes[id]->matches || !runtimes[id]->matches(map))
			continue;
		may_be_interpreter |= runtimes[id]->detect && map->binary;
		if (runtimes[id]->attach)
			process->states[id] = runtimes[id]->attach(process->states[id], map);
	}
	// A process has one interpreter: the first whose frames can be read.
	if (!may_be_interpreter || process->interpreter.walker)
		return true;
	Detection detection = runtime_detect(tracker->workers, map, &found);
	if (detection == DETECTED_INTERPRETER) {
		process->interpreter = found;
		process->has_interpreter = true;
	}
	return detection != DETECTION_FAILED;
}

ProcessRuntimes runtimes_fork(const ProcessRuntimes *parent, uint32_t parent_pid)
{
	ProcessRuntimes child = { .has_interpreter = parent->has_interpreter,
				  .interpreter = parent->interpreter,
				  .parent_pid = parent_pid };

	for (RuntimeId id = 0; id < RUNTIME_COUNT; id++)
		if (parent->states[id])
			child.states[id] = runtimes[id]->fork(parent->states[id]);
	return child;
}

void runtimes_detach(ProcessRuntimes *process)
{
	for (RuntimeId id = 0; id < RUNTIME_COUNT; id++)
		if (process->states[id])
			runtimes[id]->detach(process->states[id]);
	*process = (ProcessRuntimes){};
}

static RuntimeContext context_of(RuntimeTracker *tracker, ProcessRuntimes *process, RuntimeId id)
{
	return (RuntimeContext){ tracker->workers,	   id,
				 &process->avoid_until_ns, process->start_ns,
				 tracker->hooks.emit,	   tracker->hooks.sink };
}

struct heap_stack *runtimes_walk(RuntimeTracker *tracker, ProcessRuntimes *process,
				 const struct event *event)
{
	RuntimeContext context = context_of(tracker, process, process->interpreter.runtime);

	return process->interpreter.walker ? runtime_walk(&context, &process->interpreter, event) :
					     NULL;
}

// Through the process, unless its first thread has gone: the sampled one may have since. If the
// whole process has, its parent holds the objects that it inherited.
static bool send_code(RuntimeTracker *tracker, ProcessRuntimes *process, const struct identity *who,
		      const struct heap_frame *frame)
{
	const uint32_t tids[] = { who->pid, who->tid != who->pid ? who->tid : 0,
				  process->parent_pid };
	RuntimeContext context = context_of(tracker, process, process->interpreter.runtime);
	CodeRequest request = { process->interpreter, *frame };
	g_autoptr(GBytes) fetched = NULL;

	for (size_t i = 0; !fetched && i < G_N_ELEMENTS(tids); i++)
		fetched = tids[i] ? runtime_fetch(&context, tids[i], BYTES_OF(&request), -1) : NULL;
	g_autoptr(GBytes) code =
		fetched ? runtime_decode(&context, BYTES_OF(&request), bytes_in(fetched)) : NULL;
	if (code)
		runtime_emit(&context, RECORD_CODE_OBJECT, code_object_key(who, frame),
			     bytes_in(code));
	return code;
}

static void send_codes(RuntimeTracker *tracker, ProcessRuntimes *process, const struct event *event)
{
	const struct heap_stack *stack = event_heap_stack(event);

	if (g_hash_table_size(tracker->sent_codes) >= MAX_SENT_CODES)
		g_hash_table_remove_all(tracker->sent_codes);
	for (size_t i = 0; stack && i < MIN(stack->count, HEAP_FRAMES); i++) {
		const struct heap_frame *frame = &stack->frames[i];
		uint64_t key = code_object_key(&event->who, frame);
		if (!frame->code || event->head.time_ns < idmap_get(tracker->sent_codes, key))
			continue;
		// Code that still runs after a failed read was not gone, so it gets another.
		bool is_sent = send_code(tracker, process, &event->who, frame);
		g_hash_table_insert(tracker->sent_codes, ID(key),
				    ID(is_sent ? INT64_MAX : monotonic_ns() + CODE_RETRY_NS));
	}
}

// The frames of one call of the interpreter. The last entry has their place on the native stack.
typedef struct {
	uint64_t place;
	size_t first, count;
} Group;

static int by_place(const void *a, const void *b)
{
	return COMPARE(((const Group *)a)->place, ((const Group *)b)->place);
}

static void order_frames(struct heap_stack *stack)
{
	if (!stack->is_unordered)
		return;
	g_autofree struct heap_frame *frames = g_memdup2(stack->frames, sizeof(stack->frames));
	g_autoptr(GArray) groups = array_new(Group);
	struct heap_frame *to = stack->frames;

	for (size_t first = 0, i = 0; i < MIN(stack->count, HEAP_FRAMES); i++) {
		if (frames[i].code)
			continue;
		g_array_append_vals(groups, &(Group){ frames[i].place, first, i + 1 - first }, 1);
		first = i + 1;
	}
	g_array_sort(groups, by_place);
	array_each(const Group, group, groups)
		to = mempcpy(to, frames + group->first, group->count * sizeof(*to));
}

static void tell_kernel(const RuntimeHooks *hooks, ProcessRuntimes *process,
			const struct identity *who)
{
	process->interpreter.process_id = who->process_id;
	process->interpreter.exec_id = who->exec_id;
	process->has_told_kernel = hooks->set_interpreter(hooks->kernel, who->pid,
							  &process->interpreter);
}

static void note_sample(const RuntimeHooks *hooks, const struct event *event)
{
	if (hooks->saw_runtime && event_stack(event))
		g_atomic_int_set(hooks->saw_runtime, true);
}

void runtimes_update(RuntimeTracker *tracker, ProcessRuntimes *process, struct event *event)
{
	if (event->flags & EVENT_NO_USER)
		return;
	process->start_ns = MIN(process->start_ns ?: INT64_MAX, (int64_t)event->who.start_ns);
	if (event_heap_stack(event))
		order_frames((struct heap_stack *)event_heap_stack(event));
	if (process->has_interpreter)
		event->flags |= process->interpreter.walker ? EVENT_INTERPRETED :
							      EVENT_UNKNOWN_RUNTIME;
	if (process->interpreter.walker) {
		if (!process->has_told_kernel)
			tell_kernel(&tracker->hooks, process, &event->who);
		note_sample(&tracker->hooks, event);
		send_codes(tracker, process, event);
	}
	for (RuntimeId id = 0; event_stack(event) && id < RUNTIME_COUNT; id++) {
		if (!process->states[id])
			continue;
		RuntimeContext context = context_of(tracker, process, id);
		note_sample(&tracker->hooks, event);
		runtimes[id]->update(process->states[id], &context, event);
	}
}
