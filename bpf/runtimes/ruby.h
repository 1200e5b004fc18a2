// Walks CRuby's frames. A thread-local variable points to the context of the fiber that the thread
// runs, whose frames are an array that grows downwards.
#pragma once
#include "shared/heap_stack.h"

#define RUBY_MAX_STEPS 1024

// What has not moved since Ruby 3.1.
enum { RUBY_CONTEXT_STACK = 0, RUBY_CONTEXT_WORDS = 8, RUBY_CONTEXT_FRAME = 16 };
enum { RUBY_FRAME_PC = 0, RUBY_FRAME_ISEQ = 16, RUBY_FRAME_EP = 32 };
enum { RUBY_ISEQ_BODY = 16, RUBY_BODY_CODE = 8, RUBY_BODY_PATH = 64, RUBY_BODY_LABEL = 80 };
enum { RUBY_BODY_FIRST_LINE = 88, RUBY_STRING_LENGTH = 16, RUBY_STRING_POINTER = 24 };
enum { RUBY_ENTRY_DEFINITION = 16, RUBY_ENTRY_NAME = 24, RUBY_ENTRY_OWNER = 32 };
#define RUBY_SLOT_BYTES 40 // of the smallest object
#define RUBY_STRING_IS_APART (1 << 13)
// An object's type, and for an internal one its kind.
#define RUBY_KIND(flags) ((flags)&0xf01f)
enum { RUBY_SPECIAL_VARIABLES = 0x201a, RUBY_METHOD_ENTRY = 0x601a, RUBY_ISEQ = 0x701a };
#define RUBY_FRAME_KIND(flags) ((flags)&0x7fff0001)
enum { RUBY_FRAME_METHOD = 0x11110001, RUBY_FRAME_C = 0x55550001, RUBY_FRAME_DUMMY = 0x79990001 };
enum { RUBY_FRAME_C_BLOCK = 0x66660001 };
// The frame with which a call of vm_exec began.
#define RUBY_FRAME_FINISH 0x20
// In a frame's code, for a method in C.
#define RUBY_CODE_IS_ENTRY 1

// The root is the entry in the GOT that says which module's thread-local data it is.
struct __attribute__((may_alias)) ruby_layout {
	__u32 version;	   // 301 for 3.1
	__s32 context_at;  // in that data or, without dtv_stride, from the thread pointer
	__u32 dtv_stride;  // between modules, in the C library's table of their data
	__u32 frame_bytes; // the others are for user space
	__s32 symbols_offset;
};

struct __attribute__((may_alias)) ruby_cursor {
	__u64 frame, end;
	__u64 pc, iseq, flags; // of the frame at hand
};

#define RUBY_LAYOUT(interpreter) ((struct ruby_layout *)(interpreter)->layout)
#define RUBY_CURSOR(out) ((struct ruby_cursor *)(out)->cursor)
CHECK_WALKER(struct ruby_layout, struct ruby_cursor);

// By its length and up to 16 bytes of each end. What follows a short string never changes.
SHARED __u64 ruby_add_string(const struct ruby_layout *layout, struct heap_stack *out,
			     __u64 fingerprint, __u64 string)
{
	if (!scratch_read(out, RUBY_SLOT_BYTES, string))
		return fingerprint;
	bool is_apart = SCRATCH_WORD(out, 0) & RUBY_STRING_IS_APART;
	__u64 length = SCRATCH_WORD(out, RUBY_STRING_LENGTH);
	__u64 text = is_apart ? SCRATCH_WORD(out, RUBY_STRING_POINTER) :
				string + RUBY_STRING_POINTER;

	fingerprint = fingerprint_add(fingerprint, length + SCRATCH_WORD(out, 24) * 3);
	if ((is_apart || layout->version > 301) && length > 16)
		(void)READ_USER(out->scratch + 24, 16, text + length - 16);
	return fingerprint_add(fingerprint, SCRATCH_WORD(out, 24) + SCRATCH_WORD(out, 32) * 3);
}

// Code that takes the place of collected code tends to get all the same addresses, so this goes by
// its label's text too. 0 if there is no such code.
SHARED __u64 ruby_fingerprint(const struct ruby_layout *layout, struct heap_stack *out, __u64 iseq)
{
	if (!scratch_read(out, RUBY_ISEQ_BODY + 8, iseq) ||
	    RUBY_KIND(SCRATCH_WORD(out, 0)) != RUBY_ISEQ ||
	    !scratch_read(out, RUBY_BODY_FIRST_LINE + 8, SCRATCH_WORD(out, RUBY_ISEQ_BODY)))
		return 0;
	__u64 sum = SCRATCH_WORD(out, 0) + SCRATCH_WORD(out, RUBY_BODY_CODE) * 3 +
		    SCRATCH_WORD(out, RUBY_BODY_PATH) * 5 + SCRATCH_U32(out, RUBY_BODY_FIRST_LINE);
	opaque(sum);
	return ruby_add_string(layout, out, sum, SCRATCH_WORD(out, RUBY_BODY_LABEL));
}

// Leaves the method's entry in scratch and returns its address, or 0. A method that has matched a
// regular expression keeps it among its special variables.
SHARED __u64 ruby_read_entry(struct heap_stack *out, __u64 entry)
{
	if (!scratch_read(out, RUBY_SLOT_BYTES, entry))
		return 0;
	if (RUBY_KIND(SCRATCH_WORD(out, 0)) == RUBY_SPECIAL_VARIABLES) {
		entry = SCRATCH_WORD(out, 8);
		scratch_read(out, RUBY_SLOT_BYTES, entry);
	}
	return RUBY_KIND(SCRATCH_WORD(out, 0)) == RUBY_METHOD_ENTRY ? entry : 0;
}

// The context is the method's class. That of a method in C is known by that and its name's number.
SHARED void ruby_add_frame(const struct ruby_layout *layout, struct heap_stack *out, __u64 entry)
{
	__u64 kind = RUBY_FRAME_KIND(RUBY_CURSOR(out)->flags);

	entry = kind == RUBY_FRAME_METHOD || kind == RUBY_FRAME_C ? ruby_read_entry(out, entry) : 0;
	opaque(out);
	struct ruby_cursor *at = RUBY_CURSOR(out);
	struct heap_frame *frame = heap_stack_next(out);
	frame->context = entry ? SCRATCH_WORD(out, RUBY_ENTRY_OWNER) : 0;
	frame->place = at->pc;
	if (RUBY_FRAME_KIND(at->flags) == RUBY_FRAME_C) {
		frame->code = entry ? SCRATCH_WORD(out, RUBY_ENTRY_NAME) << 1 | RUBY_CODE_IS_ENTRY :
				      RUBY_CODE_IS_ENTRY;
		frame->fingerprint = frame->context;
	} else {
		frame->code = at->iseq;
		frame->fingerprint = ruby_fingerprint(layout, out, at->iseq) + frame->context;
	}
	opaque(out);
	out->count++;
}

static long ruby_step(__u32 step, struct heap_walk *walk)
{
	const struct ruby_layout *layout = walk->layout;
	struct heap_stack *out = walk->out;
	struct ruby_cursor *at = RUBY_CURSOR(out);

	if (at->frame >= at->end || !scratch_read(out, RUBY_FRAME_EP + 8, at->frame))
		return 1;
	if (out->count + 3 > HEAP_FRAMES)
		return out->is_too_deep = 1;
	at->pc = SCRATCH_WORD(out, RUBY_FRAME_PC);
	at->iseq = SCRATCH_WORD(out, RUBY_FRAME_ISEQ);
	if (!scratch_read(out, 24, SCRATCH_WORD(out, RUBY_FRAME_EP) - 16))
		return 1;
	at->flags = SCRATCH_WORD(out, 16);
	at->frame += layout->frame_bytes;
	__u64 kind = RUBY_FRAME_KIND(at->flags);
	if (kind == RUBY_FRAME_DUMMY || kind == RUBY_FRAME_C_BLOCK)
		return 0;
	ruby_add_frame(layout, out, SCRATCH_WORD(out, 0));
	opaque(out);
	at = RUBY_CURSOR(out);
	if (RUBY_FRAME_KIND(at->flags) != RUBY_FRAME_C && at->flags & RUBY_FRAME_FINISH)
		heap_stack_add(out, 0, 0, 0);
	return 0;
}

SHARED __u64 ruby_context(const struct interpreter *interpreter, __u64 thread_pointer)
{
	const struct ruby_layout *layout = RUBY_LAYOUT(interpreter);
	__u64 data = thread_pointer;

	if (layout->dtv_stride)
		data = user_word(user_word(thread_pointer + 8) +
				 user_word(interpreter->root) * layout->dtv_stride) +
		       user_word(interpreter->root + 8);
	return user_word(data + layout->context_at);
}

// Each thread but the first takes a megabyte of its native stack for its frames and values.
SHARED void ruby_find_stack(const struct interpreter *interpreter, __u64 thread_pointer,
			    struct region *stack)
{
	__u64 context = ruby_context(interpreter, thread_pointer);

	if (!context || !READ_USER(stack, sizeof(*stack), context + RUBY_CONTEXT_STACK))
		stack->bytes = 0;
	stack->bytes *= 8;
}

SHARED void ruby_walk(const struct interpreter *interpreter, struct heap_stack *out,
		      __u64 thread_pointer)
{
	struct heap_walk walk = { interpreter->layout, out };
	struct ruby_cursor *at = RUBY_CURSOR(out);
	__u64 context = ruby_context(interpreter, thread_pointer);

	at->frame = at->end = 0;
	if (context && scratch_read(out, RUBY_CONTEXT_FRAME + 8, context)) {
		at->frame = SCRATCH_WORD(out, RUBY_CONTEXT_FRAME);
		at->end = SCRATCH_WORD(out, RUBY_CONTEXT_STACK) +
			  8 * SCRATCH_WORD(out, RUBY_CONTEXT_WORDS);
	}
	if (at->frame)
		LOOP(RUBY_MAX_STEPS, ruby_step, &walk);
	out->is_cut = at->frame && at->frame < at->end;
	out->is_whole = !out->is_cut;
}
