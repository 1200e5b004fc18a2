// V8's bytecode and compiled code: which it is, and what source a place in it is from.
#pragma once
#include "runtime/v8/heap.h"

typedef struct {
	uint64_t object, start, end;
	uint64_t data;	   // the first compiler's code has its bytecode; later ones', a list
	uint64_t function; // only for those
	uint64_t function_fingerprint;
	uint64_t fingerprint;	      // tells it from later code in its place
	int64_t found_ns, checked_ns; // it was there at both times
} V8Code;

// The code that has held pc at some time after time_ns, or NULL. Borrowed until the next call.
const V8Code *v8_code_at(V8 *v8, uint64_t pc, int64_t time_ns);
bool v8_code_read(const V8 *v8, uint64_t object, V8Code *code);

// With v8_function_pack(). offset counts from the start of the instructions.
bool v8_pack_bytecode(V8 *v8, uint64_t function, uint64_t bytecode, uint32_t offset,
		      GByteArray *packed);
bool v8_pack_code(V8 *v8, uint64_t function, const V8Code *code, uint32_t offset,
		  GByteArray *packed);
