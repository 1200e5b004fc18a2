// Which nodes of a tree are a program's own code, where a fix would go. classify/ says whose each
// frame is; this picks, for each process, the best of the kinds that it shows.
#pragma once
#include "analysis/tree.h"

// For each node. Caller frees.
bool *find_own_code(const Tree *tree);

// Where there is no own code, as in a kernel thread, marks the highest level that there is.
void add_nearest_to_own(const Tree *tree, bool *own);
