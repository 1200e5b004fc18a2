#include "runtime/cpython/cpython.h"

const Runtime cpython_runtime = {
	.language = LANGUAGE_PYTHON,
	.detect = cpython_detect,
	.unnamed_frame = "[python]",
	.describe = cpython_describe,
	.rule = cpython_rule,
	.traits = &python_traits,
	.notes = &cpython_notes,
};
