// What a function does, in a few words. Each returns NULL if it cannot tell.
#pragma once
#include "classify/language.h"
#include "model/dict.h"
#include "sourcecode/outline.h"

// The first sentence of its docstring, or of the comment above it. Caller frees.
char *describe_by_comment(const Outline *outline, const Definition *definition);
// On one line. Caller frees.
char *describe_by_signature(const Outline *outline, const Definition *definition);

// Whether a kernel frame is where an interrupt came in, and so was not called by the one above.
bool is_interrupt_entry(const Dict *dict, uint32_t frame);

// For the kernel, the C library and runtimes: the kind of work or wait. caller is what this gave
// for the frame above, or NULL.
const char *describe_by_kind(const Dict *dict, Languages *languages, const Frame *frame,
			     const char *caller);
