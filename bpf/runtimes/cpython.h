// Walks CPython's frames, which live on the heap. The runtime lists its interpreters, each of those
// its threads' states, and each state points to its innermost frame.
#pragma once
#include "shared/heap_stack.h"

// One for each interpreter, thread state and frame.
#define PYTHON_MAX_STEPS 4096

#define PYTHON_STATE_BYTES 248
#define PYTHON_FRAME_BYTES 104
#define PYTHON_OBJECT_BYTES 184 // as much of a code object as we need
#define PYTHON_OWNED_BY_C 3

// Where one version of CPython keeps things. What follows minor are offsets in its structs. The
// root is the pointer to the newest interpreter.
struct __attribute__((may_alias)) python_layout {
	__u32 minor;
	__u32 interpreter_next, interpreter_threads;
	__u32 state_thread, state_frame, state_cframe, state_context;
	__u32 cframe_frame, cframe_previous;
	__u32 frame_previous, frame_code, frame_place, frame_mark;
	__u32 code_name, code_file, code_first_line, code_lines, code_start;
	__u32 text_start; // of an ASCII string
};

struct __attribute__((may_alias)) python_cursor {
	__u64 thread_pointer, interpreter, state, cframe;
	__u64 frame;	    // not 0 if the walk stopped among the frames
	__u32 interpreters; // that the frames are from, one after the other
	__u32 is_found;	    // the thread's state in the current one
};

#define PYTHON_LAYOUT(interpreter) ((struct python_layout *)(interpreter)->layout)
#define PYTHON_CURSOR(out) ((struct python_cursor *)(out)->cursor)
CHECK_WALKER(struct python_layout, struct python_cursor);

// Tells a code object from a later one at its address. It must be in scratch.
SHARED __u64 python_fingerprint(const struct python_layout *layout, struct heap_stack *out)
{
	return SCRATCH_WORD(out, 8) + SCRATCH_WORD(out, layout->code_name) * 3 +
	       SCRATCH_WORD(out, layout->code_file) * 5 + SCRATCH_WORD(out, layout->code_lines) * 7;
}

// A thread state holds its pthread_t, which is at the thread pointer. So the GIL does not matter.
// The state of a thread that is being started holds its creator's for a while, but has no frames.
SHARED long python_try_state(const struct python_layout *layout, struct heap_stack *out)
{
	struct python_cursor *at = PYTHON_CURSOR(out);

	if (!READ_USER(out->scratch, PYTHON_STATE_BYTES, at->state))
		return 1;
	at->state = SCRATCH_WORD(out, 8);
	if (at->thread_pointer - SCRATCH_WORD(out, layout->state_thread) > PTHREAD_MAX_BELOW)
		return 0;
	at->cframe = SCRATCH_WORD(out, layout->state_cframe);
	at->frame = SCRATCH_WORD(out, layout->state_frame);
	// Each step of a task enters a context, and the state counts that. Without tasks, a thread
	// makes one at most.
	if (layout->state_context && SCRATCH_WORD(out, layout->state_context) &&
	    SCRATCH_WORD(out, layout->state_context + 8) > 2)
		out->task_id = SCRATCH_WORD(out, layout->state_context + 8);
	if (layout->minor == 11 || layout->minor == 12)
		at->frame = scratch_read_word(out, at->cframe + layout->cframe_frame);
	return 0;
}

SHARED void python_add(struct heap_stack *out, __u64 code, __u64 place, __u64 fingerprint)
{
	struct python_cursor *at = PYTHON_CURSOR(out);

	heap_stack_add(out, code, place, fingerprint);
	// The thread's state in this interpreter is found, so the others need no look.
	at->interpreters += !at->is_found;
	at->is_found = 1;
	at->state = 0;
}

// Each call of the C interpreter keeps something on the C stack, whose address places its
// Python frames among the native ones: before 3.12 a "cframe", and since then a frame of its own.
// The last entry is kept for that, since frames without a place are of little use.
SHARED long python_take_frame(const struct python_layout *layout, struct heap_stack *out)
{
	struct python_cursor *at = PYTHON_CURSOR(out);
	__u64 frame = at->frame;

	if (!READ_USER(out->scratch, PYTHON_FRAME_BYTES, frame))
		return 1;
	__u64 code = SCRATCH_WORD(out, layout->frame_code) & ~3ULL; // 3.14 tags the low bits
	__u64 place = SCRATCH_WORD(out, layout->frame_place);
	__u8 mark = out->scratch[layout->frame_mark & 0xff];

	at->frame = SCRATCH_WORD(out, layout->frame_previous);
	if (layout->minor >= 15 && !at->frame) // Every list ends in a frame that runs nothing.
		return 0;
	if (layout->minor < 12 || mark < PYTHON_OWNED_BY_C) {
		if (out->count + 2 > HEAP_FRAMES)
			out->is_too_deep = 1;
		else if (READ_USER(out->scratch, PYTHON_OBJECT_BYTES, code))
			python_add(out, code, place, python_fingerprint(layout, out));
		else
			python_add(out, code | 1, place, 0); // It will have no name.
		if (layout->minor >= 12 || (layout->minor == 11 && !mark))
			return 0;
		frame = at->cframe;
		at->cframe = scratch_read_word(out, frame + layout->cframe_previous);
	}
	if (out->count < HEAP_FRAMES)
		python_add(out, 0, frame, 0);
	return out->is_too_deep != 0;
}

// A thread that has called from one interpreter into another has frames in both.
static long python_step(__u32 step, struct heap_walk *walk)
{
	const struct python_layout *layout = walk->layout;
	struct heap_stack *out = walk->out;
	struct python_cursor *at = PYTHON_CURSOR(out);

	if (at->frame)
		return python_take_frame(layout, out);
	if (at->state)
		return python_try_state(layout, out);
	if (!at->interpreter) {
		out->is_whole = 1;
		return 1;
	}
	if (!READ_USER(&at->state, 8, at->interpreter + layout->interpreter_threads))
		return 1;
	at->is_found = 0;
	return !READ_USER(&at->interpreter, 8, at->interpreter + layout->interpreter_next);
}

SHARED void python_walk(const struct interpreter *interpreter, struct heap_stack *out,
			__u64 thread_pointer)
{
	struct heap_walk walk = { PYTHON_LAYOUT(interpreter), out };
	struct python_cursor *at = PYTHON_CURSOR(out);

	*at = (struct python_cursor){ thread_pointer };
	if (READ_USER(&at->interpreter, 8, interpreter->root))
		LOOP(PYTHON_MAX_STEPS, python_step, &walk);
	out->is_cut = out->is_too_deep || at->frame;
	out->is_unordered = at->interpreters > 1;
}
