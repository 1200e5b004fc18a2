// What an asyncio task is tied to: a socket, a lock, another task. A future does not say who will
// finish it, but the coroutine that awaits it has that at hand. Only readers use this.
#pragma once
#include "runtime/cpython/objects.h"

// A coroutine's variables, and after them what its expressions and `with` blocks hold.
typedef struct {
	const uint64_t *words;
	size_t variables, count;
} FrameSlots;

// For the innermost frame, which awaits the future. in_asyncio: it is that package's code.
void task_find_awaited(PythonObjects *objects, FrameSlots slots, bool in_asyncio, uint64_t future,
		       struct parked_task *task);
// For the outermost.
void task_find_client(PythonObjects *objects, FrameSlots slots, struct parked_task *task);
// For each.
void task_find_held(PythonObjects *objects, FrameSlots slots, struct parked_task *task);
