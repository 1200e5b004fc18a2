// Follows which runtimes each process runs, for the enricher. It is the one owner of their state
// and of the process's entry in BPF, and sees that the names of an event's frames are in the stream
// before the event is. For one thread only.
#pragma once
#include "runtime/task_watch.h"

typedef struct RuntimeTracker RuntimeTracker;

RuntimeTracker *runtime_tracker_new(Binaries *binaries, RuntimeHooks hooks);
void runtime_tracker_free(RuntimeTracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RuntimeTracker, runtime_tracker_free)
void runtime_tracker_tidy(RuntimeTracker *tracker);
// Borrowed.
TaskWatch *runtime_tracker_tasks(RuntimeTracker *tracker);

// What is known of one process. Starts as zeroes.
typedef struct {
	bool has_interpreter, has_told_kernel;
	struct interpreter interpreter;
	struct interpreter compiled; // a runtime that has tasks and no frames of its own, or zeroes
	uint32_t parent_pid;	     // if it has been forked
	void *states[RUNTIME_COUNT]; // NULL for those that have not attached
	int64_t start_ns;	     // of its oldest thread
	int64_t avoid_until_ns;
} ProcessRuntimes;

// False if the file could not be examined this time.
bool runtimes_attach(RuntimeTracker *tracker, ProcessRuntimes *process,
		     const struct map_record *map);
// What a child inherits. BPF copies its own entry, since the child runs before we hear of it.
ProcessRuntimes runtimes_fork(const ProcessRuntimes *parent, uint32_t parent_pid);
// Leaves zeroes. The entry in BPF stops counting at an exec, and goes with the process.
void runtimes_detach(ProcessRuntimes *process);

// Emits the records that the event's frames need for their names, and completes the event. Returns
// it, perhaps moved.
struct event *runtimes_update(RuntimeTracker *tracker, ProcessRuntimes *process,
			      struct event *event);
// The runtime's own lock for which a swept thread waits, with our number for its holder; or zeroes.
HeldLock runtimes_find_lock(RuntimeTracker *tracker, ProcessRuntimes *process,
			    const struct event *event);
// The interpreted frames of a thread that the sweep found asleep, or NULL. Caller frees.
struct heap_stack *runtimes_walk(RuntimeTracker *tracker, ProcessRuntimes *process,
				 const struct event *event);
