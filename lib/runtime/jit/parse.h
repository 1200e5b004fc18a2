// Names for code that a JIT made, from a perf map or a jitdump file, read as it grows.
#pragma once
#include "base/bytes.h"

#include <glib.h>

typedef enum { JIT_PERF_MAP, JIT_DUMP, JIT_FORMATS } JitFormat;

typedef struct Jit Jit;

Jit *jit_new(void);
void jit_free(Jit *jit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Jit, jit_free)

// The next bytes of a file, which may end anywhere. from_start begins that file anew. Later
// entries replace earlier ones.
void jit_feed(Jit *jit, JitFormat format, Bytes bytes, bool from_start);

// A GRefString, borrowed until the next feed; or NULL. When there are too many names, those
// that have been asked for stay longest.
char *jit_find(Jit *jit, uint64_t address);
// Whether address is a function's first.
bool jit_starts_at(const Jit *jit, uint64_t address);
