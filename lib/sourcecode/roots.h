// The folders that source text may be read from, and nothing outside them. Threads may share it.
#pragma once
#include "base/error.h"

#include <stdint.h>

#define MAX_SOURCE_BYTES (4u << 20)
#define MAX_ROOT_FILES 300000

typedef struct SourceRoots SourceRoots;

SourceRoots *roots_new(const GPtrArray *folders, GError **err);
void roots_free(SourceRoots *roots);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceRoots, roots_free)

typedef struct {
	GPtrArray *paths; // absolute; of different files that fit equally well
	bool is_certain;  // a folder agrees too, and none contradicts
	bool is_partial;  // the roots hold more files than were looked at
} RootMatches;

// The files whose paths end most like built_path. Caller frees the paths.
RootMatches roots_match(SourceRoots *roots, const char *built_path);

// The text at one of those paths. Caller frees.
char *roots_read(const SourceRoots *roots, const char *path, int64_t *modified_s, GError **err);
