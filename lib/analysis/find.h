// Finds the node that someone names. Each returns 0 if none has any cost.
#pragma once
#include "analysis/tree.h"

// The costliest call of a function, by its full name or else by its last word. module, if not
// NULL, is a path or a file's name.
uint32_t find_function(const Tree *tree, const char *function, const char *module);

// key has PATH_STEP_DIGITS for the process and for each function, as calltree.js writes them.
uint32_t find_path(const Tree *tree, const char *key);
