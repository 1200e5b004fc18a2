// Recognises the libraries and interpreters that programs run on. A file counts only by its whole
// name, less a version or a hash: ld-relay and libc-client.so are other programs.
#pragma once
#include "classify/known_languages.h"

typedef enum {
	LIBRARY_NONE,
	LIBRARY_C, // with its loader and the vDSO
	LIBRARY_MATH,
	LIBRARY_CXX,
	LIBRARY_HELPER, // an allocator, or OpenMP
	LIBRARIES,
} Library;

Library library_of(const char *path);
// The language whose runtime is in that file, or NULL.
const LanguageTraits *language_run_by(const char *path);
