// Which function of one profile is which of another. They match by name, so that two builds
// compare. Namesakes match by as much of their paths' ends as tells them apart.
#pragma once
#include "model/dict.h"

enum { BEFORE, AFTER, SIDES };

// For each frame of each side, a string of names that is equal for those that match. It is the
// function's name, and for a namesake MATCH_SEPARATOR and more. Caller frees both arrays.
void match_functions(const Dict *const dicts[SIDES], Dict *names, uint32_t *matches[SIDES]);

#define MATCH_SEPARATOR "\x1f"
