// What a parked task's stack says about it.
#pragma once
#include "classify/owner.h"

typedef struct {
	uint64_t site;	   // a hash of its functions and lines
	CodeKind code;	   // the most that any of its own frames is the program's
	uint32_t starter;  // the frame that started it, or 0
	uint32_t acceptor; // the one that calls accept, if it waits for that
	// Hashes of the folders of its outermost function, and of the innermost one beyond the
	// runtime's that parks it.
	uint32_t outer_package, inner_package;
} TaskStack;

// Knows each stack of one dictionary, which must not gain any meanwhile.
typedef struct TaskStacks TaskStacks;

TaskStacks *task_stacks_new(const Dict *dict);
void task_stacks_free(TaskStacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TaskStacks, task_stacks_free)
// Borrowed for its life.
const TaskStack *task_stacks_get(TaskStacks *stacks, uint32_t stack);
