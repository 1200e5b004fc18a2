// All that dwell knows of a language's runtime, as one table of operations. Each runtime is a
// folder here that defines a Runtime, and a line in RUNTIMES. Every operation is optional.
#pragma once
#include "model/language.h"

// Where several could answer, the first is asked first.
#define RUNTIMES(X)                         \
	X(RUNTIME_GO, go_runtime)           \
	X(RUNTIME_CPYTHON, cpython_runtime) \
	X(RUNTIME_JIT, jit_runtime)

typedef struct {
	Language language; // of the frames that it names

	// Capture.

	// Reports.
} Runtime;

#define RUNTIME_ID(id, definition) id,
typedef enum { RUNTIMES(RUNTIME_ID) RUNTIME_COUNT } RuntimeId;

#define RUNTIME_DECLARATION(id, definition) extern const Runtime definition;
RUNTIMES(RUNTIME_DECLARATION)

extern const Runtime *const runtimes[RUNTIME_COUNT];
