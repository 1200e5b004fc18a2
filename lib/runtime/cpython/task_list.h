// Finds all of asyncio's tasks in a process. Only readers use this.
#pragma once
#include "runtime/cpython/objects.h"

// What has been found so far. Starts as zeroes.
typedef struct {
	uint64_t modules, module_count;
	uint64_t names; // the dictionary of asyncio.tasks
	uint64_t set;	// before 3.14, of weak references to the tasks
	uint32_t list_at,
		node_at; // since then: where a thread's state has its list, and a task its node
} TaskList;

// As Runtime's list_tasks.
bool task_list_read(TaskList *list, PythonObjects *objects, const struct interpreter *interpreter,
		    GArray *handles);
