// Finds waits that only stand in line behind another finding's wait.
#pragma once
#include "analysis/tree.h"

// heads has for each node the node of its finding, and costs each such node's cost. Returns for
// each of those the one that it queues behind, which queues behind none, or 0. Caller frees.
uint32_t *find_queues(const Tree *tree, const uint32_t *heads, const uint64_t *costs);
