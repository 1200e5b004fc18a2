// What an interpreter's frames are called. Each frame points to a code object, which its runtime
// fetches and decodes once, into a form that is the same for every language.
#pragma once
#include "runtime/runtime.h"

// At least this many of the latest are kept.
#define MAX_CODE_OBJECTS 32768
#define MAX_CODE_TEXT_BYTES 4096
#define MAX_LINE_ROWS 8192

typedef struct {
	struct interpreter interpreter;
	struct heap_frame frame;
} CodeRequest;

// A frame's position is its place less the base, in 32 bits. A row holds from the end of the row
// before it. A frame whose position is negative has not started yet.
typedef struct {
	uint32_t end, line; // line is 0 for code that has none
} LineRow;

typedef struct {
	char *function, *file; // in CodeObjects, GRefStrings; no file for one that is unknown
	uint64_t base;
	uint32_t first_line, row_count;
	LineRow *rows;
} CodeObject;

// For a runtime's decode. Rows beyond MAX_LINE_ROWS are left out.
void code_object_pack(const CodeObject *code, GByteArray *decoded);
uint32_t code_object_line(const CodeObject *code, uint64_t place);

static inline uint64_t code_object_key(const struct identity *who, const struct heap_frame *frame)
{
	return ((who->process_id + who->exec_id) * 0x9e3779b97f4a7c15 ^ frame->code) *
		       0xbf58476d1ce4e5b9 +
	       frame->fingerprint;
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
