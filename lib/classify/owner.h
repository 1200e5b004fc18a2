// Whose code a frame is: the program's own, where a fix would go, or that of a dependency, of the
// system or of a runtime.
#pragma once
#include "classify/code_kind.h"

// Remembers what it found for each frame. The dictionary must not grow meanwhile.
typedef struct Owners Owners;

Owners *owners_new(const Dict *dict);
void owners_free(Owners *owners);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Owners, owners_free)

CodeKind owners_kind(Owners *owners, uint32_t frame);
// The part of the stack that ends with its deepest frame of own code, or the nearest thing to it.
uint32_t owners_find_own(Owners *owners, uint32_t stack);

// From the least to the most telling.
typedef enum { LAYER_MARKER, LAYER_KERNEL, LAYER_USER, LAYER_SCRIPT, LAYER_OWN } Layer;

// Never LAYER_OWN.
Layer layer_of(const Frame *frame);
