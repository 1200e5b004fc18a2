// The names, files and lines of V8's functions.
#pragma once
#include "runtime/v8/heap.h"

void v8_script_free(void *script);

// As the walker finds it, or 0.
uint64_t v8_function_fingerprint(const V8 *v8, uint64_t function);
// With code_object_pack(). offset counts characters in its script, and is -1 if it is not known.
bool v8_function_pack(V8 *v8, uint64_t function, int32_t offset, GByteArray *packed);
