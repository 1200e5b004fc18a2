// The pieces of code that a JVM makes: compiled methods, and stubs of its own.
#pragma once
#include "runtime/hotspot/layout.h"

typedef struct {
	AddressRange whole;
	uint64_t code;		 // its first instruction
	uint64_t frame_complete; // the first one at which it has its frame, or 0
	uint32_t frame_bytes;	 // with the return address; 0 if there is no telling
	uint32_t id;
	uint64_t name;
	uint64_t fingerprint;

	// For a compiled method, and otherwise 0.
	uint64_t method;
	uint64_t stubs;	      // where those begin, after its own code
	uint32_t original_pc; // where a frame keeps its pc, once that has been replaced
	AddressRange points;  // at which it knows which method and bytecode it runs
	uint64_t scopes, methods;

	int64_t since_ns, checked_ns; // it was at its address from the one time to the other
} Blob;

// The one that has held pc at some time after time_ns, or NULL. Borrowed until the next call.
const Blob *blob_at(Jvm *jvm, uint64_t pc, int64_t time_ns);

// The first of its points from pc on, or else its last, or 0.
uint64_t blob_next_point(const Blob *blob, uint64_t pc);
// With code_object_pack(): its function, and what is inlined at that next point.
bool blob_pack(Jvm *jvm, const Blob *blob, uint64_t pc, GByteArray *packed);
