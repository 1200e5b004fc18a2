// Finds a profile's source files under the roots, and checks that they still fit it.
#pragma once
#include "model/profile.h"
#include "sourcecode/outline.h"
#include "sourcecode/roots.h"

typedef enum {
	SOURCE_FOUND,
	SOURCE_CHANGED, // it was saved since, though its functions are still where they were
	SOURCE_STALE,	// its lines are not those of the profile
	SOURCE_AMBIGUOUS,
	SOURCE_MISSING,
} SourceStatus;

extern const char *const source_status_names[];

typedef struct {
	SourceStatus status;
	const char *path;      // NULL if it is ambiguous or missing
	Outline *outline;      // likewise
	char *problem;	       // a sentence; NULL if it was found
	bool is_noteworthy;    // unlike a library's file, which nobody expects under the roots
	GPtrArray *candidates; // paths
} SourceFile;

typedef struct {
	uint32_t frame;
	const SourceFile *file; // as source_map_find() gives it
	Definition definition;	// of the frame's function there; zeroes if it has none
} FrameSource;

typedef struct SourceMap SourceMap;

// Borrows both. roots may be NULL, and then nothing is found.
SourceMap *source_map_new(Profile *profile, SourceRoots *roots);
void source_map_free(SourceMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceMap, source_map_free)

// As frame_files() gives them.
const uint32_t *source_map_files(const SourceMap *map);
// Read when it is first wanted. NULL if the frame names no file, or there are no roots.
const SourceFile *source_map_find(SourceMap *map, uint32_t frame);
FrameSource source_map_locate(SourceMap *map, uint32_t frame);

// Adds the problems of the files that were wanted to the profile's notes.
void source_map_note(const SourceMap *map);

static inline bool source_fits(const SourceFile *file)
{
	return file && file->status <= SOURCE_CHANGED;
}
