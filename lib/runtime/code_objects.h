// What an interpreter's frames are called. Each frame points to a code object, which its runtime
// describes once, in a form that is the same for every language.
#pragma once
#include "runtime/runtime.h"

// At least this many of the latest are kept.
#define MAX_CODE_OBJECTS 32768
#define MAX_CODE_TEXT_BYTES 4096
#define MAX_LINE_ROWS 8192

#define MAX_INLINED_CALLS 64
// For a runtime whose walker finds the line itself.
#define LINE_IS_PLACE UINT32_MAX

// A frame's position is its place less the base, in 32 bits. A row holds from the end of the row
// before it. A frame whose position is negative has not started yet.
typedef struct {
	uint32_t end, line; // line is 0 for code that has none
} LineRow;

typedef struct CodeObject {
	char *function, *file; // in CodeObjects, GRefStrings; no file for one that is unknown
	uint64_t base;
	uint32_t first_line, row_count;
	LineRow *rows;
	uint32_t line;		    // beyond the rows
	struct CodeObject *inlined; // what it calls there
} CodeObject;

// For a runtime's describe. Rows beyond MAX_LINE_ROWS are left out, as is inlined, and long texts
// are cut.
void code_object_pack(const CodeObject *code, GByteArray *packed);
uint32_t code_object_line(const CodeObject *code, uint64_t place);

// A script may start hundreds of programs a second, each through a child that runs in its memory.
// Those share their keys, so that their frames are read once.
static inline uint64_t code_object_key(const struct identity *who, bool in_parents_memory,
				       RuntimeId runtime, const struct heap_frame *frame)
{
	uint64_t memory = in_parents_memory ? who->parent_id : who->process_id;
	uint64_t key = hash_mix(hash_mix(memory + who->exec_id) ^ frame->code);

	return hash_mix(key + frame->fingerprint) +
	       (runtimes[runtime]->read_frames ? frame->place : 0);
}

// Those of all processes. For one thread only.
typedef struct CodeObjects CodeObjects;

CodeObjects *code_objects_new(void);
void code_objects_free(CodeObjects *codes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeObjects, code_objects_free)

// packed is from a worker, so it is left out unless it is whole and within the limits.
void code_objects_add(CodeObjects *codes, uint64_t key, Bytes packed);
// Borrowed until the next addition. For an unknown key, one with that runtime's unnamed_frame.
const CodeObject *code_objects_find(const CodeObjects *codes, uint64_t key, RuntimeId runtime);
