#include "runtime/cpython/cpython.h"

const Runtime cpython_runtime = {
	.language = LANGUAGE_PYTHON,
	.matches = cpython_matches,
	.detect = cpython_detect,
	.unnamed_frame = "[python]",
	.fetch = cpython_fetch,
	.decode = cpython_decode,
	.rule = cpython_rule,
	.traits = { &python_traits },
	.notes = &cpython_notes,
};
