#include "runtime/tracker.h"

#include "base/clock.h"
#include "runtimes/dispatch.h"

#include <sys/syscall.h>

#ifdef SYS_epoll_wait
#define SYS_EPOLL_WAIT SYS_epoll_wait
#else
#define SYS_EPOLL_WAIT SYS_epoll_pwait
#endif
// A file of any name can hold an interpreter. The smallest build of one is twice this.
#define MIN_INTERPRETER_BYTES (1u << 20)
#define MAX_LOCK_WAITS 4096

struct RuntimeTracker {
	RuntimeHooks hooks;
	RuntimeWorkers *workers;
	Readers *readers;
	CodeSender *codes;
	TaskWatch *tasks;
	GHashTable *lock_waits; // ID(thread and wait) to ID(its stack pointer)
};

RuntimeTracker *runtime_tracker_new(Binaries *binaries, RuntimeHooks hooks)
{
	RuntimeTracker *tracker = g_new0(RuntimeTracker, 1);

	tracker->hooks = hooks;
	tracker->workers = runtime_workers_new(binaries);
	tracker->readers = readers_new(tracker->workers);
	tracker->codes = code_sender_new(tracker->readers, &tracker->hooks);
	tracker->tasks = task_watch_new(tracker->readers, tracker->codes, &tracker->hooks);
	tracker->lock_waits = idmap_new(NULL);
	return tracker;
}

void runtime_tracker_free(RuntimeTracker *tracker)
{
	task_watch_free(tracker->tasks);
	code_sender_free(tracker->codes);
	readers_free(tracker->readers);
	runtime_workers_free(tracker->workers);
	g_hash_table_unref(tracker->lock_waits);
	g_free(tracker);
}

void runtime_tracker_tidy(RuntimeTracker *tracker)
{
	runtime_workers_tidy(tracker->workers);
	readers_tidy(tracker->readers);
	task_watch_tidy(tracker->tasks);
}

TaskWatch *runtime_tracker_tasks(RuntimeTracker *tracker)
{
	return tracker->tasks;
}

bool runtimes_attach(RuntimeTracker *tracker, ProcessRuntimes *process,
		     const struct map_record *map)
{
	struct interpreter found;

	for (RuntimeId id = 0; id < RUNTIME_COUNT; id++)
		if (runtimes[id]->matches && runtimes[id]->matches(map))
			process->states[id] = runtimes[id]->attach(process->states[id], map);
	// A process has one interpreter: the first whose frames can be read.
	if (!map->binary || map->binary->identity.size < MIN_INTERPRETER_BYTES ||
	    process->interpreter.walker)
		return true;
	Detection detection = runtime_detect(tracker->workers, map, &found);
	if (detection == DETECTED_INTERPRETER && !runtimes[found.runtime]->describe) {
		process->compiled = found;
	} else if (detection == DETECTED_INTERPRETER) {
		process->interpreter = found;
		process->has_interpreter = true;
	}
	return detection != DETECTION_FAILED;
}

ProcessRuntimes runtimes_fork(const ProcessRuntimes *parent, uint32_t parent_pid)
{
	ProcessRuntimes child = { .has_interpreter = parent->has_interpreter,
				  .interpreter = parent->interpreter,
				  .compiled = parent->compiled,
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

static GBytes *ask(RuntimeTracker *tracker, ProcessRuntimes *process, const struct identity *who,
		   ReaderOp op, Bytes request)
{
	ReadFrom from = { who, who->pid, &process->interpreter, &process->avoid_until_ns };
	return readers_ask(tracker->readers, &from, op, request);
}

static bool has_walker(const ProcessRuntimes *process)
{
	return process->interpreter.walker && process->interpreter.walker != WALKER_NONE;
}

struct heap_stack *runtimes_walk(RuntimeTracker *tracker, ProcessRuntimes *process,
				 const struct event *event)
{
	g_autoptr(GBytes) reply = has_walker(process) ?
					  ask(tracker, process, &event->who, READER_WALK,
					      BYTES_OF(event_stack(event))) :
					  NULL;
	Bytes walked = reply ? bytes_in(reply) : (Bytes){};

	if (!walked.size || walked.size > sizeof(struct heap_stack))
		return NULL;
	struct heap_stack *stack = memcpy(g_new0(struct heap_stack, 1), walked.data, walked.size);
	stack->runtime = process->interpreter.runtime;
	return stack;
}

HeldLock runtimes_find_lock(RuntimeTracker *tracker, ProcessRuntimes *process,
			    const struct event *event)
{
	uint64_t wait = hash_mix(event->who.id) + event->wait.seq;
	HeldLock lock = {};

	if (!process->interpreter.walker || !runtimes[process->interpreter.runtime]->find_lock)
		return lock;
	// Only the first sweep of a wait has the registers.
	uint64_t sp = event_stack(event) ? event_stack(event)->regs[REG_SP] :
					   idmap_get(tracker->lock_waits, wait);
	g_autoptr(GBytes) reply =
		sp ? ask(tracker, process, &event->who, READER_FIND_LOCK, BYTES_OF(&sp)) : NULL;
	if (reply)
		lock = (HeldLock){ bytes_u64(bytes_in(reply), 0), bytes_u32(bytes_in(reply), 8) };
	if (g_hash_table_size(tracker->lock_waits) >= MAX_LOCK_WAITS)
		g_hash_table_remove_all(tracker->lock_waits);
	if (lock.address)
		g_hash_table_insert(tracker->lock_waits, ID(wait), ID(sp));
	RuntimeContext context = context_of(tracker, process, process->interpreter.runtime);
	lock.holder = lock.holder ? runtime_outer_tid(&context, event->who.tid, lock.holder) : 0;
	return lock;
}

static void send_codes(RuntimeTracker *tracker, ProcessRuntimes *process, const struct event *event)
{
	const struct heap_stack *stack = event_heap_stack(event);
	const struct made_frames *made = event_made_frames(event);
	CodeRequest request = { { &event->who, event->who.pid, &process->interpreter,
				  &process->avoid_until_ns },
				(int64_t)event->head.time_ns,
				process->parent_pid,
				event->flags & EVENT_PARENTS_MEMORY };

	for (size_t i = 0; stack && i < MIN(stack->count, HEAP_FRAMES); i++)
		code_sender_want(tracker->codes, &request, &stack->frames[i]);
	for (size_t i = 0; made && i < made->count; i++)
		code_sender_want(tracker->codes, &request, &made->frames[i].code);
	code_sender_send(tracker->codes, &request);
}

// Returns the event, perhaps moved.
static struct event *add_made_frames(RuntimeTracker *tracker, ProcessRuntimes *process,
				     struct event *event)
{
	const struct heap_stack *heap = event_heap_stack(event);
	bool has_none = has_walker(process) && heap && !heap->count &&
			event->syscall >= 0; // Otherwise it may be about to make a frame.
	g_autoptr(GBytes) reply = has_none ? g_bytes_new(NULL, 0) :
					     ask(tracker, process, &event->who, READER_READ_FRAMES,
						 (Bytes){ (uint8_t *)event, event->head.size });
	Bytes frames = reply ? bytes_in(reply) : (Bytes){};
	struct made_frames head = { MIN(frames.size / sizeof(struct made_frame), MAX_MADE_FRAMES),
				    process->interpreter.runtime,
				    !reply || (has_walker(process) && (!heap || !heap->is_whole)) };
	size_t at = event_stack_end(event), bytes = head.count * sizeof(struct made_frame);

	event = g_realloc(event, at + sizeof(head) + bytes);
	char *to = mempcpy((char *)event + at, &head, sizeof(head));
	if (bytes)
		memcpy(to, frames.data, bytes);
	event->head.size = at + sizeof(head) + bytes;
	event->flags = (event->flags & ~EVENT_HEAP_STACK) | EVENT_MADE_FRAMES;
	return event;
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

// Most scripts have no event loop, and those that have one wait in epoll.
static void watch_tasks(RuntimeTracker *tracker, const ProcessRuntimes *process,
			const struct event *event)
{
	bool is_in_epoll = event->syscall == SYS_epoll_pwait || event->syscall == SYS_EPOLL_WAIT;

	if (process->compiled.walker)
		task_watch_see(tracker->tasks, event, &process->compiled, true);
	else if (process->interpreter.walker && runtimes[process->interpreter.runtime]->list_tasks)
		task_watch_see(tracker->tasks, event, &process->interpreter, is_in_epoll);
}

struct event *runtimes_update(RuntimeTracker *tracker, ProcessRuntimes *process,
			      struct event *event)
{
	watch_tasks(tracker, process, event);
	if (event->flags & EVENT_NO_USER)
		return event;
	process->start_ns = MIN(process->start_ns ?: INT64_MAX, (int64_t)event->who.start_ns);
	if (event_heap_stack(event))
		order_frames((struct heap_stack *)event_heap_stack(event));
	if (process->has_interpreter)
		event->flags |= process->interpreter.walker ? EVENT_INTERPRETED :
							      EVENT_UNKNOWN_RUNTIME;
	if (process->interpreter.walker) {
		if (!process->has_told_kernel && has_walker(process))
			tell_kernel(&tracker->hooks, process, &event->who);
		if (event_stack(event) && runtimes[process->interpreter.runtime]->read_frames)
			event = add_made_frames(tracker, process, event);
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
	return event;
}
