// Walks PHP's frames. The root points to the innermost, and each to its caller's.
#pragma once
#include "shared/heap_stack.h"

#define PHP_MAX_STEPS 1024

// What has not moved since PHP 8.0.
enum { PHP_FRAME_OPLINE = 0, PHP_FRAME_FUNCTION = 24, PHP_FRAME_INFO = 40, PHP_FRAME_CALLER = 48 };
enum { PHP_FUNCTION_NAME = 8, PHP_FUNCTION_CLASS = 16, PHP_CLASS_NAME = 8 };
enum { PHP_STRING_HASH = 8, PHP_STRING_TEXT = 24, PHP_OP_LINE = 24, PHP_OP_BYTES = 32 };
#define PHP_INTERNAL_FUNCTION 1
// The frame with which a call of execute_ex began.
#define PHP_CALL_TOP (1 << 17)
// Where the interpreter keeps the current instruction. It stores it only before calls.
#define PHP_REG_OPLINE (MACHINE_IS_ARM64 ? 28 : 15)

// Offsets in the function of a script.
struct __attribute__((may_alias)) php_layout {
	__u32 op_count, ops, file, first_line;
};

struct __attribute__((may_alias)) php_cursor {
	__u64 frame, live_opline;
	__u64 opline, info; // of the frame at hand
};

#define PHP_LAYOUT(interpreter) ((struct php_layout *)(interpreter)->layout)
#define PHP_CURSOR(out) ((struct php_cursor *)(out)->cursor)
CHECK_WALKER(struct php_layout, struct php_cursor);

// A function takes scratch up to here.
#define PHP_FUNCTION_BYTES 184
#define PHP_SPARE(out) ((out)->scratch + PHP_FUNCTION_BYTES)

// By the hash and the length that a string keeps.
SHARED __u64 php_add_string(struct heap_stack *out, __u64 fingerprint, __u64 string)
{
	if (!string || !READ_USER(PHP_SPARE(out), 16, string + PHP_STRING_HASH))
		return fingerprint;
	return fingerprint_add(fingerprint, SCRATCH_WORD(out, PHP_FUNCTION_BYTES) +
						    SCRATCH_WORD(out, PHP_FUNCTION_BYTES + 8));
}

// An internal function is smaller than a script's, and can end a mapping.
SHARED bool php_read_function(struct heap_stack *out, __u64 function)
{
	return READ_USER(out->scratch, PHP_FUNCTION_BYTES, function) ||
	       (READ_USER(out->scratch, PHP_FUNCTION_CLASS + 8, function) &&
		out->scratch[0] == PHP_INTERNAL_FUNCTION);
}

SHARED __u64 php_class_name(struct heap_stack *out)
{
	__u64 class = SCRATCH_WORD(out, PHP_FUNCTION_CLASS);

	return class && READ_USER(PHP_SPARE(out), 8, class + PHP_CLASS_NAME) ?
		       SCRATCH_WORD(out, PHP_FUNCTION_BYTES) :
		       0;
}

// Of the function in scratch. It goes by content alone: each request can compile the function to
// another address, and each closure is a copy.
SHARED __u64 php_fingerprint(const struct php_layout *layout, struct heap_stack *out)
{
	__u64 fingerprint = php_add_string(out, 0, SCRATCH_WORD(out, PHP_FUNCTION_NAME));

	fingerprint = php_add_string(out, fingerprint, php_class_name(out));
	if (out->scratch[0] == PHP_INTERNAL_FUNCTION)
		return fingerprint;
	fingerprint = php_add_string(out, fingerprint, SCRATCH_WORD(out, layout->file));
	return fingerprint_add(fingerprint, SCRATCH_U32(out, layout->first_line));
}

// A new frame's instruction is still that of an earlier frame in its place.
SHARED __u32 php_line(const struct php_layout *layout, struct heap_stack *out)
{
	struct php_cursor *at = PHP_CURSOR(out);
	__u64 ops = SCRATCH_WORD(out, layout->ops);
	__u64 bytes = (__u64)SCRATCH_U32(out, layout->op_count) * PHP_OP_BYTES;
	__u64 op = at->live_opline - ops < bytes ? at->live_opline : at->opline;

	at->live_opline = 0;
	return op - ops < bytes && READ_USER(PHP_SPARE(out), 4, op + PHP_OP_LINE) ?
		       SCRATCH_U32(out, PHP_FUNCTION_BYTES) :
		       SCRATCH_U32(out, layout->first_line);
}

static long php_step(__u32 step, struct heap_walk *walk)
{
	struct heap_stack *out = walk->out;
	struct php_cursor *at = PHP_CURSOR(out);

	if (!at->frame || !READ_USER(out->scratch, PHP_FRAME_CALLER + 8, at->frame))
		return 1;
	if (out->count + 3 > HEAP_FRAMES)
		return out->is_too_deep = 1;
	__u64 function = SCRATCH_WORD(out, PHP_FRAME_FUNCTION);
	at->opline = SCRATCH_WORD(out, PHP_FRAME_OPLINE);
	at->info = SCRATCH_U32(out, PHP_FRAME_INFO);
	at->frame = SCRATCH_WORD(out, PHP_FRAME_CALLER);
	if (!function || !php_read_function(out, function))
		return 0;
	bool is_internal = out->scratch[0] == PHP_INTERNAL_FUNCTION;
	if (is_internal && !SCRATCH_WORD(out, PHP_FUNCTION_NAME)) {
		// A fiber's frames lead on to those of whoever resumed it, on another stack.
		at->frame = at->info ? at->frame : 0;
		return 0;
	}
	struct heap_frame *frame = heap_stack_next(out);
	frame->code = 1;
	frame->context = function;
	frame->place = is_internal ? 0 : php_line(walk->layout, out);
	frame->fingerprint = php_fingerprint(walk->layout, out);
	out->count++;
	if (!is_internal && at->info & PHP_CALL_TOP)
		heap_stack_add(out, 0, 0, 0);
	return 0;
}

SHARED void php_walk(const struct interpreter *interpreter, struct heap_stack *out,
		     const struct stack *stack)
{
	struct heap_walk walk = { interpreter->layout, out };
	struct php_cursor *at = PHP_CURSOR(out);

	at->live_opline = stack->regs[PHP_REG_OPLINE];
	at->frame = scratch_read_word(out, interpreter->root);
	LOOP(PHP_MAX_STEPS, php_step, &walk);
	out->is_cut = at->frame != 0;
	out->is_whole = !at->frame;
}
