// Which frames are a program's own code, where a fix would go.
#pragma once
#include "analysis/tree.h"

// For each node. Caller frees.
bool *find_own_code(const Tree *tree);

// For stacks that are in no tree. The dictionary must not grow meanwhile.
typedef struct Grader Grader;

Grader *grader_new(const Dict *dict);
void grader_free(Grader *grader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grader, grader_free)

// The part of the stack that ends with its deepest frame of own code, or the nearest thing to it.
uint32_t grader_find_own(Grader *grader, uint32_t stack);
