// Any runtime that makes code and announces it in a perf map or a jitdump.
#include "runtime/runtime.h"

const Runtime jit_runtime = {
	.language = LANGUAGE_UNKNOWN,
};
