// Which frames are a program's own code, where a fix would go.
#pragma once
#include "analysis/tree.h"

// For each node. Caller frees.
bool *find_own_code(const Tree *tree);
