// The one way from the programs to what each runtime needs done at the moment of a sample. The
// helpers that look at sleeping threads come the same way.
#pragma once
#include "runtimes/cpython.h"
#include "runtimes/go.h"
#include "runtimes/php.h"
#include "runtimes/ruby.h"
#include "runtimes/v8.h"

// With WALKER_NONE, the copy of the stack has all that is needed.
enum walker { WALKER_CPYTHON = 1, WALKER_PHP, WALKER_RUBY, WALKER_V8, WALKER_NONE };

// Fills in out for the thread with those registers and bounds.
SHARED void walk_heap_stack(const struct interpreter *interpreter, struct heap_stack *out,
			    const struct stack *stack)
{
	out->count = out->task_id = 0;
	out->runtime = interpreter->runtime;
	out->is_whole = out->is_cut = out->is_too_deep = out->is_unordered = false;
	out->is_of_first_thread = interpreter->walker == WALKER_PHP;
	out->loop.address = interpreter->root + interpreter->loop_offset;
	out->loop.bytes = interpreter->loop_bytes;
	if (interpreter->walker == WALKER_CPYTHON)
		python_walk(interpreter, out, stack->bounds.thread_pointer);
	else if (interpreter->walker == WALKER_PHP)
		php_walk(interpreter, out, stack);
	else if (interpreter->walker == WALKER_RUBY)
		ruby_walk(interpreter, out, stack->bounds.thread_pointer);
	else if (interpreter->walker == WALKER_V8)
		v8_walk(interpreter, out, stack);
}

// Leaves lent as it is for a runtime that takes no part of the native stack for itself.
SHARED void find_lent_stack(const struct interpreter *interpreter, __u64 thread_pointer,
			    struct region *lent)
{
	if (interpreter->walker == WALKER_RUBY)
		ruby_find_stack(interpreter, thread_pointer, lent);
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
