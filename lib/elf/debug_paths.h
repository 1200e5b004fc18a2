// Where a binary's debug data may be, in the order to try. The texts come from the binary, so only
// open what its owner could read. Each list is absolute paths; the caller frees it.
#pragma once
#include <stdbool.h>

// Followed by a build id, this stands for the file that a debuginfod server may have.
#define ON_SERVER "debuginfod:"

bool is_build_id(const char *text);

// The places where gdb looks, the network last. A dwz link is a path, absolute or from the file
// that holds it.
char **debug_paths(const char *file, const char *build_id, const char *link);

// For a unit that was compiled in directory and left the split file name: packages first.
// debug_file is the binary's separate one, or NULL.
char **split_paths(const char *file, const char *debug_file, const char *directory,
		   const char *name);
