// Names for the code that one process has made at run time, by address. For one thread only.
#pragma once
#include "base/bytes.h"

#include <glib.h>

// For a runtime's decode: each appends a change. Later ones replace whatever they overlap.
void code_map_pack_name(GByteArray *changes, uint64_t start, uint64_t size, const char *name);
// The code that holds the address from is now at start.
void code_map_pack_move(GByteArray *changes, uint64_t start, uint64_t size, uint64_t from);

typedef struct CodeMap CodeMap;

CodeMap *code_map_new(void);
void code_map_free(CodeMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeMap, code_map_free)

// changes are from a worker, so this stops at one that is not whole or not within the limits.
void code_map_apply(CodeMap *map, Bytes changes);

// A GRefString, borrowed until the next change; or NULL. When there are too many names, those
// that have been asked for stay longest.
char *code_map_find(CodeMap *map, uint64_t address);
// Whether address is a function's first.
bool code_map_starts_at(const CodeMap *map, uint64_t address);
