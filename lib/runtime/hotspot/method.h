// Java's methods: their names, files and lines.
#pragma once
#include "runtime/hotspot/layout.h"

typedef struct {
	uint64_t constant;    // the part that has the bytecode
	uint64_t pool, cache; // its class's constants, and what an interpreted frame has of those
	AddressRange bytecode;
	char *function;
	char *file; // these two are NULL until they are needed
	GBytes *lines;
	uint64_t fingerprint;
	// 1 + the era of classes in which a stack has had it. A method that has not can be unloaded
	// within the era.
	uint64_t live_era;
	int64_t since_ns; // it has been at its address since then
} JavaMethod;

void java_method_free(void *method);

// NULL if there is none. Borrowed until the next call. seen_ns is when a stack had that address, or
// 0.
JavaMethod *java_method_at(Jvm *jvm, uint64_t address, int64_t seen_ns);
// The same, read anew: a class that is redefined gets other methods without a collection.
JavaMethod *java_method_reread(Jvm *jvm, uint64_t address, int64_t seen_ns);
// With code_object_pack(). index is that of a bytecode, and negative for the method's start.
bool java_method_pack(Jvm *jvm, JavaMethod *method, int32_t index, GByteArray *packed);
