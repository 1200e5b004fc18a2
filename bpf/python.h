// Walks CPython's frames, which live on the heap.
#pragma once
#include "user.h"

// One for each interpreter, thread state and frame.
#define PYTHON_MAX_STEPS 4096

struct python_walk {
	const struct python_layout *layout;
	struct python_stack *out;
};

// The masks are for the verifier.
#define PYTHON_FIELD(out, offset) (*(__u64 *)((out)->scratch + ((offset)&0xf8)))

SHARED __u64 python_word(struct python_stack *out, __u64 address)
{
	return READ_USER(out->scratch, 8, address) ? PYTHON_FIELD(out, 0) : 0;
}

// Tells a code object from a later one at its address. It must be in scratch.
SHARED __u64 python_fingerprint(const struct python_layout *layout, struct python_stack *out)
{
	return PYTHON_FIELD(out, 8) + PYTHON_FIELD(out, layout->code_name) * 3 +
	       PYTHON_FIELD(out, layout->code_file) * 5 + PYTHON_FIELD(out, layout->code_lines) * 7;
}

// A thread state holds its pthread_t, which is at the thread pointer. So the GIL does not matter.
// The state of a thread that is being started holds its creator's for a while, but has no frames.
SHARED long python_try_state(const struct python_layout *layout, struct python_stack *out)
{
	if (!READ_USER(out->scratch, (layout->state_thread & 0xf8) + 8, out->state))
		return 1;
	out->state = PYTHON_FIELD(out, 8);
	if (out->thread_pointer - PYTHON_FIELD(out, layout->state_thread) > PTHREAD_MAX_BELOW)
		return 0;
	out->cframe = PYTHON_FIELD(out, layout->state_cframe);
	out->next = PYTHON_FIELD(out, layout->state_frame);
	if (layout->minor == 11 || layout->minor == 12)
		out->next = python_word(out, out->cframe + layout->cframe_frame);
	return 0;
}

SHARED void python_add(struct python_stack *out, __u64 code, __u64 place, __u64 fingerprint)
{
	struct python_frame *frame = &out->frames[out->count & (PYTHON_FRAMES - 1)];

	frame->code = code;
	frame->place = place;
	frame->fingerprint = fingerprint;
	out->count++;
	// The thread's state in this interpreter is found, so the others need no look.
	out->interpreters += !out->is_found;
	out->is_found = 1;
	out->state = 0;
}

// Each call of the C interpreter keeps something on the C stack, whose address places its
// Python frames among the native ones: before 3.12 a "cframe", and since then a frame of its own.
// The last entry is kept for that, since frames without a place are of little use.
SHARED long python_take_frame(const struct python_layout *layout, struct python_stack *out)
{
	__u64 frame = out->next;

	if (!READ_USER(out->scratch, PYTHON_FRAME_BYTES, frame))
		return 1;
	__u64 code = PYTHON_FIELD(out, layout->frame_code) & ~3ULL; // 3.14 tags the low bits
	__u64 place = PYTHON_FIELD(out, layout->frame_place);
	__u8 mark = out->scratch[layout->frame_mark & 0xff];

	out->next = PYTHON_FIELD(out, layout->frame_previous);
	if (layout->minor >= 15 && !out->next) // Every list ends in a frame that runs nothing.
		return 0;
	if (layout->minor < 12 || mark < PYTHON_OWNED_BY_C) {
		if (out->count + 2 > PYTHON_FRAMES)
			out->is_too_deep = 1;
		else if (READ_USER(out->scratch, PYTHON_OBJECT_BYTES, code))
			python_add(out, code, place, python_fingerprint(layout, out));
		else
			python_add(out, code | 1, place, 0); // It will have no name.
		if (layout->minor >= 12 || (layout->minor == 11 && !mark))
			return 0;
		frame = out->cframe;
		out->cframe = python_word(out, frame + layout->cframe_previous);
	}
	if (out->count < PYTHON_FRAMES)
		python_add(out, 0, frame, 0);
	return out->is_too_deep != 0;
}

// A thread that has called from one interpreter into another has frames in both.
static long python_step(__u32 step, struct python_walk *walk)
{
	const struct python_layout *layout = walk->layout;
	struct python_stack *out = walk->out;

	if (out->next)
		return python_take_frame(layout, out);
	if (out->state)
		return python_try_state(layout, out);
	if (!out->interpreter) {
		out->is_whole = 1;
		return 1;
	}
	if (!READ_USER(&out->state, 8, out->interpreter + layout->interpreter_threads))
		return 1;
	out->is_found = 0;
	return !READ_USER(&out->interpreter, 8, out->interpreter + layout->interpreter_next);
}

// Fills in out for the thread with that thread pointer.
SHARED void python_walk(struct python_walk *walk, __u64 thread_pointer)
{
	struct python_stack *out = walk->out;

	out->count = out->next = out->state = 0;
	out->interpreters = out->is_whole = out->is_too_deep = 0;
	out->thread_pointer = thread_pointer;
	if (READ_USER(&out->interpreter, 8, walk->layout->interpreter_at))
		LOOP(PYTHON_MAX_STEPS, python_step, walk);
}
