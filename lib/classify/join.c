#include "classify/join.h"

#include "base/text.h"
#include "classify/library.h"

static bool is_in_libc(const Dict *dict, const Frame *frame)
{
	return library_of(dict_string(dict, dict_module(dict, frame->module)->path)) == LIBRARY_C;
}

static const Frame *leaf_of(const Dict *dict, uint32_t stack)
{
	return dict_frame(dict, dict_stack(dict, stack)->frame);
}

// Every thread of a program that has it as a library begins in it.
static bool has_libc(const Dict *dict, uint32_t stack)
{
	while (stack && !is_in_libc(dict, leaf_of(dict, stack)))
		stack = dict_stack(dict, stack)->parent;
	return stack;
}

// Even a stripped glibc names the functions that a program calls. Only pthread_join leaves no name,
// since it jumps to a helper.
bool stack_may_join(const Dict *dict, uint32_t stack)
{
	bool is_static = !has_libc(dict, stack), is_nameless = false;

	for (; stack; stack = dict_stack(dict, stack)->parent) {
		const Frame *frame = leaf_of(dict, stack);
		const char *function = dict_string(dict, frame->function);
		if (frame->flags & (FRAME_KERNEL | FRAME_MARKER))
			continue;
		if (!is_static && !is_in_libc(dict, frame))
			return is_nameless;
		if (frame->flags & FRAME_UNNAMED)
			is_nameless = true;
		else if (!text_matches_glob("*futex_* *syscall_cancel*", function))
			return text_matches_glob("*pthread_*join* *thrd_join", function);
	}
	return true;
}
