// CPython keeps its frames on the heap, in a list for each thread.
#include "runtime/runtime.h"

const Runtime cpython_runtime = {
	.language = LANGUAGE_PYTHON,
};
