// Go keeps tables of its own in each binary, for its tracebacks. They give rules, names and lines.
#include "runtime/runtime.h"

const Runtime go_runtime = {
	.language = LANGUAGE_GO,
};
