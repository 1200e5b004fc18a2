// The one way from the programs to what each runtime needs done at the moment of a sample. The
// helpers that look at sleeping threads come the same way.
#pragma once
#include "runtimes/cpython.h"
#include "runtimes/go.h"

enum walker { WALKER_CPYTHON = 1 };

// Fills in out for the thread with that thread pointer.
SHARED void walk_heap_stack(const struct interpreter *interpreter, struct heap_stack *out,
			    __u64 thread_pointer)
{
	out->count = 0;
	out->runtime = interpreter->runtime;
	out->is_whole = out->is_cut = out->is_too_deep = out->is_unordered = false;
	if (interpreter->walker == WALKER_CPYTHON)
		python_walk(interpreter, out, thread_pointer);
}

// Chooses what to copy of a thread whose runtime gives each task a stack. Returns whether the limit
// cut that, or -1 for any other thread.
SHARED int plan_task_stacks(struct region regions[2], struct bounds *bounds)
{
	__u64 m = go_machine(bounds);

	return m ? plan_go(regions, bounds, m) : -1;
}

#ifdef __bpf__
// For a zoom: turns the frame's address in key into a task and a depth. stacks maps tasks to
// regions.
SHARED void place_in_task(void *stacks, const __u64 *regs, __u64 thread_pointer,
			  struct frame_key *key)
{
	// Compiled Go keeps the goroutine in a register. Assembly may not, but then the thread has
	// it.
	if (!go_place_frame(stacks, regs[REG_TASK], regs[REG_SP], key))
		go_place_frame(stacks, user_word(thread_pointer + GO_TLS_OFFSET), regs[REG_SP],
			       key);
}
#endif
