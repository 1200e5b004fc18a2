// Looks at a process's parked tasks, in a reader. It follows a few hundred from look to look, and
// so knows their ages. If there are more, it follows some with each stack, and reads a random part
// of the rest, which then stand for them all. docs/internals/tasks.md has the reasoning.
#pragma once
#include "runtime/runtime.h"

typedef struct TaskSampler TaskSampler;

TaskSampler *task_sampler_new(const Runtime *runtime, Subject *subject);
void task_sampler_free(TaskSampler *sampler);

// Its tasks (struct parked_task) follow, and then their frames.
typedef struct {
	uint64_t cost_ns; // of CPU time, less the listings, which have a budget of their own
	uint32_t task_count, frame_count, moved, is_partial;
} TaskLook;

// Appends a TaskLook, or nothing if the process can have no tasks.
void task_sampler_look(TaskSampler *sampler, GByteArray *reply);
