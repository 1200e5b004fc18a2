// Finds the node that someone names.
#pragma once
#include "analysis/tree.h"
#include "model/query.h"

// That of the query's path, or the costliest call of its function: by its full name or else by its
// last word, and if it has a module, in that path or file's name. 0 if none has any cost.
uint32_t find_named(const Tree *tree, const Query *query);
