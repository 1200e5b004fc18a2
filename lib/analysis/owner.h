// Which frames are a program's own code, where a fix would go.
#pragma once
#include "analysis/tree.h"

// For each node. Caller frees.
bool *find_own_code(const Tree *tree);

// From the least to the most telling.
typedef enum { LAYER_MARKER, LAYER_KERNEL, LAYER_USER, LAYER_SCRIPT, LAYER_OWN } Layer;

// Never LAYER_OWN.
Layer layer_of(const Frame *frame);

// Where there is no own code, as in a kernel thread, marks the highest layer that there is.
void add_stand_ins(const Tree *tree, bool *own);

// For stacks that are in no tree. The dictionary must not grow meanwhile.
typedef struct Owners Owners;

Owners *owners_new(const Dict *dict);
void owners_free(Owners *owners);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Owners, owners_free)

// The part of the stack that ends with its deepest frame of own code, or the nearest thing to it.
uint32_t owners_find_own(Owners *owners, uint32_t stack);
