#include "runtime/jit/jit.h"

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
	.traits = { &jvm_traits, &javascript_traits },
	.notes = &jit_notes,
};
