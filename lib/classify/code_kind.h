// Whose code something is, as far as names and paths tell.
#pragma once
#include "classify/language.h"

// From the least to the most likely place for a fix.
typedef enum { UNSEEN, RUNTIME, SYSTEM_LIBRARY, DEPENDENCY, PROGRAM, CODE_KINDS } CodeKind;

CodeKind code_kind_of_module(const char *path);
// By its function and source file. PROGRAM if those say nothing.
CodeKind code_kind_of_name(const Dict *dict, Languages *languages, const Frame *frame);
