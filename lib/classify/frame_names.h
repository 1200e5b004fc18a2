// What a frame's name says about its source.
#pragma once
#include "model/dict.h"

// The word that defines the function, such as "add" for "ns::List<int>::add". NULL for one that
// has none, such as a lambda. Caller frees.
char *source_name(const char *function);

// Where a language ties files to names, the path that follows from the function and from the file's
// name that is given, or "". Otherwise NULL. The language can be unknown. Caller frees.
char *source_path(const char *function, const char *given, Language language);

// For each frame, the string of the path to look for, or 0. Caller frees.
uint32_t *frame_files(Dict *dict);
