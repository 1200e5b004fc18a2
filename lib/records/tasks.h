// What one look at a process finds of its parked goroutines or coroutines.
#pragma once
#include "model/evidence.h"
#include "records/stream.h"

// One look reads at most the first number of tasks again, and the second at random.
#define MAX_FOLLOWED_TASKS 512
#define MAX_DRAWN_TASKS 256
#define MAX_TASK_FRAMES 128

enum task_flags {
	TASK_FOLLOWED = 1 << 0,
	TASK_AT_LEAST = 1 << 1, // it was in this wait when it was first seen
	TASK_CUT = 1 << 2,	// it lacks its outer frames
	TASK_AWAITS_TASKS = 1 << 3,
};

// The members that TaskEvidence has too are described there.
struct parked_task {
	uint64_t id, awaited, lock, held[MAX_HELD_LOCKS];
	int64_t since_ns, born_ns;
	// The socket that it waits on, and its client's. A reader gives 1 plus a descriptor, and a
	// record 1 plus an index into its sockets. 0 is none.
	uint32_t socket, client;
	// Tasks with the same stack share their frames, which are leaf first. A frame without code
	// is native, and has its address as its place. One of zeroes stands between a task's own
	// frames and the place where it was started.
	uint32_t first_frame, frame_count;
	uint32_t flags;
	float tasks;
};

// Its tasks follow, then their frames, and then their sockets. Each holds until the next record
// about that process.
struct tasks_record {
	struct record head;
	struct identity who;
	struct waited all_sockets; // what a look at the process's table found
	uint32_t runtime;
	uint32_t task_count, frame_count, socket_count;
	uint32_t moved; // tasks that were dropped
	bool is_partial;
	bool is_repeat; // it has no tasks, and those of the last are still there
};

static inline struct parked_task *record_tasks(const struct tasks_record *record)
{
	return (struct parked_task *)(record + 1);
}

static inline struct heap_frame *record_task_frames(const struct tasks_record *record)
{
	return (struct heap_frame *)(record_tasks(record) + record->task_count);
}

static inline struct waited *record_task_sockets(const struct tasks_record *record)
{
	return (struct waited *)(record_task_frames(record) + record->frame_count);
}
