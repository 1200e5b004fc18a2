// Recognises the libraries and interpreters that programs run on. A file counts only by its whole
// name, less a version or a hash: ld-relay and libc-client.so are other programs.
#pragma once

typedef enum {
	LIBRARY_NONE,
	LIBRARY_C, // with its loader and the vDSO
	LIBRARY_MATH,
	LIBRARY_CXX,
	LIBRARY_RUST,
	LIBRARY_HELPER, // an allocator, or OpenMP
	LIBRARY_PYTHON,
	LIBRARY_JVM,
	LIBRARY_NODE,
	LIBRARIES,
} Library;

Library library_of(const char *path);
