// The kind of work or wait in code that nobody has a checkout of: the kernel, the C library and
// runtimes.
#pragma once
#include "classify/language.h"

// In a few words, or NULL if it is other code. caller is what this gave for the frame above, or
// NULL.
const char *work_kind(const Dict *dict, Languages *languages, const Frame *frame,
		      const char *caller);
