// From the names of symbols to those of functions.
#pragma once
#include <stdbool.h>

bool is_mangled(const char *symbol);

// The function's name as its author knows it: C++ and Rust demangled without parameters or
// hashes, and without symbol versions or the compiler's suffixes (.cold, .isra.0). Caller frees.
char *demangle(const char *symbol);
