// Go keeps tables of its own in each binary, for its tracebacks. They give rules, names and lines.
#include "runtime/go/go.h"

#include "runtime/go/module.h"

const Runtime go_runtime = {
	.language = LANGUAGE_GO,
	.open_table = go_module_open,
	.detect = go_detect,
	.open = go_open,
	.close = go_close,
	.list_tasks = go_list_tasks,
	.glance_at_task = go_glance_at_task,
	.read_task = go_read_task,
	.traits = &go_traits,
};
