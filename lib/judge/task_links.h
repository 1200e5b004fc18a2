// Ties together the tasks of one look: one that awaits another, one that waits for a lock and its
// holder, and one that waits for what another reads from a server.
#pragma once
#include "judge/task_stacks.h"
#include "model/evidence.h"
#include "model/wait.h"

typedef struct {
	TaskEvidence *evidence;
	Sample *sample;
	const TaskStack *stack;
	WaitKind kind;
	bool may_be_in_request;
	struct TaskSite *site;
} JudgedTask;

// Their reasons must be set, and some change.
void tasks_link(const Dict *dict, JudgedTask *tasks, size_t count);
