// Reads what a language runtime keeps in its memory and its files. Like the host helper it is
// expendable and privileged, and starts only on a host that runs such a language.
#pragma once
#include <glib.h>

#define RUNTIME_ROLE "runtime"
// A JIT file is read in pieces of this size.
#define JIT_READ_BYTES (1u << 20)

typedef enum {
	// (tid, layout, thread pointer) -> the bytes of a python_stack
	RUNTIME_WALK_PYTHON,
	// (tid, layout, code, fingerprint) -> (first line, line table, name, file); no name if it
	// is gone
	RUNTIME_READ_CODE,
	// (tid, uid, Unix time of its start, offset) and a jitdump, or no file for the perf map ->
	// bytes
	RUNTIME_READ_JIT,
} RuntimeOp;

G_GNUC_NORETURN void runtime_helper_main(void);
