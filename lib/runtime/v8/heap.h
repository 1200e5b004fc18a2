// Reads V8's objects from a subject. An object is given as V8 points to it, with its tag. Whatever
// is not there reads as 0 or NULL, and the caller frees what is returned.
#pragma once
#include "proc/remote.h"
#include "runtime/runtime.h"
#include "runtimes/v8.h"

typedef struct {
	const struct v8_layout *layout;
	uint64_t opcode_sizes;
	GHashTable *scripts; // ID(address and number) to V8Script
	size_t script_lines; // of all those
	GTree *codes;	     // ID(first instruction) to V8Code
	uint64_t last_code;  // an address in the code that was last found
	GHashTable *no_code; // ID(address >> 16) where a search has found none at all
} V8;

static inline uint64_t v8_field(uint64_t object, uint64_t offset)
{
	return V8_IS_OBJECT(object) ? remote_word(object - 1 + offset) : 0;
}

// A small number is the upper half of a word.
static inline int32_t v8_number(uint64_t word)
{
	return (int32_t)(word >> 32);
}

// -1 for what is no object.
int v8_type(uint64_t object);
uint32_t v8_array_length(uint64_t array);
// Without the mark of a weak pointer.
uint64_t v8_array_item(uint64_t array, uint64_t index);
GBytes *v8_array_bytes(uint64_t array);

// Of uint16_t.
GArray *v8_read_characters(uint64_t string, size_t limit);
char *v8_read_text(uint64_t string);
