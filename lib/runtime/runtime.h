// All that dwell knows of a language's runtime, as one table of operations. Each runtime is a
// folder here that defines a Runtime, and a line in RUNTIMES. Every operation is optional.
#pragma once
#include "elf/code_table.h"
#include "model/language.h"
#include "records/stream.h"
#include "runtime/language_traits.h"

// Where several could answer, the first is asked first.
#define RUNTIMES(X)                         \
	X(RUNTIME_GO, go_runtime)           \
	X(RUNTIME_CPYTHON, cpython_runtime) \
	X(RUNTIME_JIT, jit_runtime)

#define MAX_RUNTIME_LANGUAGES 2

typedef struct RuntimeContext RuntimeContext; // runtime_workers.h
typedef struct RuleQuery RuleQuery;	      // rule_query.h

typedef struct {
	Language language; // of the frames that it names

	// For a compiled language with tables of its own. In a sandboxed worker.
	OpenCodeTable *open_table;

	// Whether a mapping may be the runtime's, by its record alone. For detect and attach.
	bool (*matches)(const struct map_record *map);
	// For an interpreter whose frames are on the heap, where its walker in bpf/runtimes finds
	// them. False if the file does not hold it. Otherwise sets the walker, its layout, and the
	// root as counted from where the code at code_offset is mapped; for an unknown version,
	// none of them. In a sandboxed worker, so nothing that it sets is trusted.
	bool (*detect)(const Image *image, uint64_t code_offset, struct interpreter *found);
	// What one of its frames is called when the code object could not be read.
	const char *unnamed_frame;

	// State of its own for each process, which tracker.c owns; one with attach needs all four.
	// attach sees each mapping that matches, at first with NULL, and returns the state.
	void *(*attach)(void *state, const struct map_record *map);
	void *(*fork)(const void *state);
	void (*detach)(void *state);
	// Before each event that has a stack: emits the records that name its frames.
	void (*update)(void *state, const RuntimeContext *context, const struct event *event);

	// Names come in two steps. fetch is privileged: it copies from fd or with remote_read(),
	// and looks at no more than it needs to find the bytes. decode parses them, in a sandboxed
	// worker. Each leaves its output empty on failure. For an interpreter, request is a
	// CodeRequest and decode ends in code_object_pack(); otherwise request is what update has
	// passed.
	void (*fetch)(const void *request, int fd, GByteArray *fetched);
	void (*decode)(const void *request, Bytes fetched, GByteArray *decoded);

	// How to leave the frame with that pc and sp, in code that was made at run time. NULL if it
	// cannot tell. Runs for each such frame of each sample, in the daemon.
	const Rule *(*rule)(RuleQuery *query, uint64_t pc, uint64_t sp);

	// For reports, from the folder's classify.c. Either can be NULL.
	const LanguageTraits *traits[MAX_RUNTIME_LANGUAGES];
	const RuntimeNotes *notes;
} Runtime;

#define RUNTIME_ID(id, definition) id,
typedef enum { RUNTIMES(RUNTIME_ID) RUNTIME_COUNT } RuntimeId;

#define RUNTIME_DECLARATION(id, definition) extern const Runtime definition;
RUNTIMES(RUNTIME_DECLARATION)

extern const Runtime *const runtimes[RUNTIME_COUNT];

// Each gives the first answer that any runtime has.
OpenCodeTable runtimes_open_table;
// Borrowed until the next call with that query.
const Rule *runtimes_find_rule(RuleQuery *query, uint64_t pc, uint64_t sp);
