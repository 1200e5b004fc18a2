#include "runtime/jit/jit.h"

static const RuntimeNotes notes = {
	.unnamed_code =
		"Code made at run time has no names; have its runtime write a perf map or a jitdump.",
};

const Runtime jit_runtime = {
	.language = LANGUAGE_UNKNOWN,
	.matches = jit_matches,
	.attach = jit_attach,
	.fork = jit_fork,
	.detach = jit_detach,
	.update = jit_update,
	.fetch = jit_fetch,
	.decode = jit_decode,
	.rule = jit_rule,
	.notes = &notes,
};
