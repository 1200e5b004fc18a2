#include "runtime/cpython/cpython.h"

const Runtime cpython_runtime = {
	.language = LANGUAGE_PYTHON,
	.detect = cpython_detect,
	.unnamed_frame = "[python]",
	.open = cpython_open,
	.close = cpython_close,
	.describe = cpython_describe,
	.list_tasks = cpython_list_tasks,
	.glance_at_task = cpython_glance_at_task,
	.read_task = cpython_read_task,
	.rule = cpython_rule,
	.traits = &python_traits,
	.notes = &cpython_notes,
};
