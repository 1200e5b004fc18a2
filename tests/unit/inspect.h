// Asks the real workers about a built program, and binutils where to ask.
#pragma once
#include "elf/symbolizer.h"

typedef struct {
	Binaries *binaries;
	Symbolizer *symbolizer;
	Binary *binary;
	char *path;
	const char *hidden;  // a pattern of the debug files that are not to be found, or NULL
	const char *swapped; // the path of a file to open for any .dwo, or NULL
} Inspector;

// A relative path is from the build's folder.
Inspector *inspector_new(const char *path);
void inspector_free(Inspector *inspector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inspector, inspector_free)

// The file offset of the first line of `objdump -d` of that function that matches pattern.
uint64_t inspector_find(const Inspector *inspector, const char *function, const char *pattern);
// Those of the first byte of .text and of its end.
void inspector_code(const Inspector *inspector, uint64_t *start, uint64_t *end);

// "function file:line/start_line" and a newline for each frame at every step-th offset of the code.
// Counts the frames that are inlined. Caller frees.
char *inspector_listing(Inspector *inspector, uint64_t step, size_t *inlined);
// The outermost function at offset, when called from caller unless that is 0. Caller frees.
char *inspector_name(Inspector *inspector, uint64_t offset, uint64_t caller);
Language inspector_language(Inspector *inspector, uint64_t offset);
// What the reports would say is wrong with it; empty if nothing. Caller frees.
char *inspector_problem(Inspector *inspector, uint64_t offset);

// Shows only the first line that differs.
void assert_same_lines(const char *found, const char *expected);
