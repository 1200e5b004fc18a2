// Lists of numbers as bytes.
#pragma once
#include "chunk.pb-c.h"

#include <glib.h>
#include <stdbool.h>

// Encoding allocates with g_malloc and lists everything in garbage, whose owner frees it.
static inline void *keep(GPtrArray *garbage, void *memory)
{
	g_ptr_array_add(garbage, memory);
	return memory;
}

ProtobufCBinaryData varints_encode(const uint64_t *values, size_t count, GPtrArray *garbage);
// Fails unless there are exactly so many.
bool varints_decode(ProtobufCBinaryData bytes, uint64_t *values, size_t count);

// Overwrites values.
Dwell__Column *column_encode(const char *name, bool delta, uint64_t *values, size_t count,
			     GPtrArray *garbage);
bool column_decode(const Dwell__Column *column, uint64_t *values, size_t count);
