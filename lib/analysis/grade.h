// Whose code something is, as far as names and paths tell.
#pragma once
#include "analysis/language.h"

// From the least to the most likely place for a fix.
typedef enum { UNSEEN, RUNTIME, SYSTEM_LIBRARY, DEPENDENCY, PROGRAM, GRADES } Grade;

Grade grade_module(const char *path);
// By its function and source file. PROGRAM if those say nothing.
Grade grade_name(const Dict *dict, Languages *languages, const Frame *frame);
