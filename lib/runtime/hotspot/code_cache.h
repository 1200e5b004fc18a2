// The heaps that hold a JVM's blobs, and since when those have stayed as they are.
#pragma once
#include "runtime/hotspot/layout.h"

// Once the JVM has started.
void code_cache_open(Jvm *jvm);
// Looks at the heaps again, after the eras.
void code_cache_update(Jvm *jvm);
// Where the blob that holds pc starts, or 0.
uint64_t code_cache_find(const Jvm *jvm, uint64_t pc);
