// Which function of one tree is which of another. They match by name, so that two builds compare.
// Namesakes match by as much of their paths' ends as tells them apart, and the closures of a file
// by their lines, or by their order if an edit has moved those.
#pragma once
#include "analysis/tree.h"

enum { BEFORE, AFTER, SIDES };

// For each frame of each side, a string of names that is equal for those that match. For most it is
// the function's name. Caller frees both arrays.
void match_functions(Tree *const trees[SIDES], Dict *names, uint32_t *matches[SIDES]);
