// Go keeps tables of its own in each binary, for its tracebacks. They give rules, names and lines.
#include "runtime/go/go.h"

#include "runtime/go/module.h"
#include "runtime/runtime.h"

const Runtime go_runtime = {
	.language = LANGUAGE_GO,
	.open_table = go_module_open,
	.traits = &go_traits,
};
