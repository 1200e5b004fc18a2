// Notes which function each of V8's frames is of. The frames are on the native stack, but point to
// closures, which the collector soon moves. This only follows frame pointers, and may list what is
// no frame: the unwinder decides later which of them count.
#pragma once
#include "shared/heap_stack.h"
#include "shared/regions.h"

#define V8_MAX_STEPS 2048
// For the way out of a library without frame pointers.
#define V8_MAX_SEARCHED_WORDS 192

// From a frame pointer.
enum { V8_FRAME_CONTEXT = -8, V8_FRAME_CLOSURE = -16, V8_FRAME_ARGUMENT_COUNT = -24 };
enum { V8_FRAME_BYTECODE = -32, V8_FRAME_BYTECODE_OFFSET = -40 };
enum { V8_MAP_TYPE = 12, V8_SCRIPT_SOURCE = 8, V8_SCRIPT_ID = 64, V8_STRING_LENGTH = 12 };
#define V8_FUNCTION_BYTES 64
#define V8_FRAME_TYPES 128
#define V8_MAX_EXIT_BYTES 256
// A pointer to an object is one more than its address.
#define V8_IS_OBJECT(word) (((word)&7) == 1)

// Offsets, and numbers of types. A "function" is what the closures of one piece of source share.
// The walker needs only the first three.
struct __attribute__((may_alias)) v8_layout {
	__u16 closure_function, function_script, function_flags;
	__u16 version; // 1103 for 11.3
	__u16 function_name, function_data, scope_variables;
	__u16 code_data, code_positions, code_stream, code_start, code_flags, code_bytes;
	__u16 baseline_kind, bytecode_start;
	__u16 optimized_literals, optimized_function, optimized_inlinings;
	__u16 type_code, type_script, type_function, type_scope, type_bytecode;
	__u16 opcode_count;
	__s32 opcode_sizes_offset; // from the root
};

struct __attribute__((may_alias)) v8_cursor {
	__u64 at, sp, top;
	__u64 last, searched; // the frame before, and the words since then
};

#define V8_LAYOUT(interpreter) ((struct v8_layout *)(interpreter)->layout)
#define V8_CURSOR(out) ((struct v8_cursor *)(out)->cursor)
CHECK_WALKER(struct v8_layout, struct v8_cursor);

// Scripts are numbered, and so are the functions in each. The length of the source tells apart
// those of two threads. 0 for a function without a script, such as a built-in one.
SHARED __u64 v8_fingerprint(const struct v8_layout *layout, struct heap_stack *out, __u64 function)
{
	if (!V8_IS_OBJECT(function) || !scratch_read(out, V8_FUNCTION_BYTES, function - 1))
		return 0;
	__u64 fingerprint = SCRATCH_U32(out, layout->function_flags + 4) + 1ULL;
	__u64 script = SCRATCH_WORD(out, layout->function_script);

	if (!V8_IS_OBJECT(script) || !scratch_read(out, V8_SCRIPT_ID + 8, script - 1) ||
	    SCRATCH_U32(out, V8_SCRIPT_ID) || !V8_IS_OBJECT(SCRATCH_WORD(out, V8_SCRIPT_SOURCE)))
		return 0;
	fingerprint = fingerprint_add(fingerprint, SCRATCH_WORD(out, V8_SCRIPT_ID));
	if (!scratch_read(out, 4, SCRATCH_WORD(out, V8_SCRIPT_SOURCE) - 1 + V8_STRING_LENGTH))
		return 0;
	return fingerprint_add(fingerprint, SCRATCH_U32(out, 0));
}

// A frame's place is its frame pointer, and its context that of the frame before it, or 0.
SHARED void v8_add_frame(const struct v8_layout *layout, struct heap_stack *out, __u64 closure)
{
	opaque(out);
	struct heap_frame *frame = heap_stack_next(out);
	frame->code = scratch_read_word(out, closure - 1 + layout->closure_function);
	frame->fingerprint = v8_fingerprint(layout, out, frame->code);
	out->count += frame->fingerprint != 0;
}

// The frame by which V8 calls C++ has its type, and then its own stack pointer. Where that C++ has
// no frame pointers, it is the first to be found, and may return to a copy of V8's code.
SHARED bool v8_is_exit(__u64 type, __u64 sp, __u64 fp)
{
	return type - 1 < V8_FRAME_TYPES && fp - sp < V8_MAX_EXIT_BYTES;
}

static long v8_step(__u32 step, struct heap_walk *walk)
{
	enum { CLOSURE = 0, CONTEXT = 8, CALLER = 16, RETURN = 24 };
	struct heap_stack *out = walk->out;
	struct v8_cursor *at = V8_CURSOR(out);
	__u64 fp = at->at;

	if (out->count + 1 >= HEAP_FRAMES)
		return out->is_too_deep = 1;
	if (fp >= at->top || !scratch_read(out, 32, fp + V8_FRAME_CLOSURE))
		return 1;
	__u64 caller = SCRATCH_WORD(out, CALLER);
	bool is_likely = SCRATCH_WORD(out, RETURN) - out->loop.address < out->loop.bytes ||
			 v8_is_exit(SCRATCH_WORD(out, CONTEXT), SCRATCH_WORD(out, CLOSURE), fp);
	if (caller <= fp || caller >= at->top || caller & 7 || (at->searched && !is_likely)) {
		// The register held something else, or the frames end.
		at->at = step ? fp + 8 : at->sp;
		return ++at->searched > V8_MAX_SEARCHED_WORDS || (step && at->top - fp < 1024);
	}
	heap_stack_next(out)->place = at->last = fp;
	at->at = caller;
	at->searched = 0;
	if (fp + V8_FRAME_CLOSURE >= at->sp && V8_IS_OBJECT(SCRATCH_WORD(out, CONTEXT)) &&
	    V8_IS_OBJECT(SCRATCH_WORD(out, CLOSURE)))
		v8_add_frame(walk->layout, out, SCRATCH_WORD(out, CLOSURE));
	opaque(out);
	heap_stack_next(out)->context = V8_CURSOR(out)->last;
	return 0;
}

SHARED void v8_walk(const struct interpreter *interpreter, struct heap_stack *out,
		    const struct stack *stack)
{
	struct heap_walk walk = { interpreter->layout, out };
	struct v8_cursor *at = V8_CURSOR(out);

	at->sp = stack->regs[REG_SP];
	at->top = stack_top(&stack->bounds, at->sp);
	at->searched = stack->regs[REG_FP] - at->sp >= at->top - at->sp;
	at->at = at->searched ? at->sp : stack->regs[REG_FP];
	out->frames[0].context = 0;
	LOOP(V8_MAX_STEPS, v8_step, &walk);
	out->is_whole = !out->is_too_deep;
}
