// Functions and lines by file and offset, fetched from a worker once each. For one thread only.
#pragma once
#include "base/worker.h"
#include "elf/binary.h"
#include "elf/debug_paths.h"
#include "model/dict.h"

// The most frames that one offset has.
#define MAX_INLINE_DEPTH 256

typedef struct Symbolizer Symbolizer;

// Opens path as the binary's process would see it, or as we do. -1 if it is not there, or not yet.
// path is absolute, or starts with ON_SERVER.
typedef int OpenDebug(void *context, const Binary *binary, const char *path);

Symbolizer *symbolizer_new(Binaries *binaries, OpenDebug *open_debug, void *context);
// The same, from a worker of another role.
Symbolizer *symbolizer_new_as(const char *role, Binaries *binaries, OpenDebug *open_debug,
			      void *context);
void symbolizer_free(Symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)

// Stays the same for as long as the binary's names would, and is never another binary's. Ask before
// each round of naming: this is also when debug files are looked for again.
uint64_t symbolizer_edition(Symbolizer *symbolizer, Binary *binary);
// Looks up, in few requests, those of the offsets (uint64_t) that are not known yet.
void symbolizer_prepare(Symbolizer *symbolizer, Binary *binary, const GArray *offsets);
// Appends the frames at a prepared offset to the stack parent, outermost first. Code without a
// name becomes file+offset.
uint32_t symbolizer_add_frames(Symbolizer *symbolizer, Binary *binary, uint64_t offset, Dict *dict,
			       uint32_t parent);
// Whether several functions share the code at a prepared offset. Its name then says so.
bool symbolizer_is_merged(Symbolizer *symbolizer, const Binary *binary, uint64_t offset);
// As symbolizer_add_frames(), for such code when the call that ends at caller in the same binary
// led to it. That often tells which of the functions it is.
uint32_t symbolizer_add_called_frames(Symbolizer *symbolizer, Binary *binary, uint64_t offset,
				      uint64_t caller, Dict *dict, uint32_t parent);

// Any other request about the binary, with its debug files. If NULL, symbolizer_problem() says why.
GVariant *symbolizer_call(Symbolizer *symbolizer, Binary *binary, Call call);
// Borrowed until the next call; NULL if there is none.
const char *symbolizer_problem(const Symbolizer *symbolizer, const Binary *binary);

// Between batches: bounds the cache, and lets the worker close files.
void symbolizer_tidy(Symbolizer *symbolizer);
