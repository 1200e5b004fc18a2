// What a function does, in a few words. Each returns NULL if it cannot tell.
#pragma once
#include "sourcecode/outline.h"

// The first sentence of its docstring, or of the comment above it. Caller frees.
char *describe_by_comment(const Outline *outline, const Definition *definition);
// On one line. Caller frees.
char *describe_by_signature(const Outline *outline, const Definition *definition);
