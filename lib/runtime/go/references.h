// The addresses that a piece of Go's machine code refers to. It is searched, not disassembled, so
// on x86-64 a few of them are by chance.
#pragma once
#include "base/bytes.h"

#include <glib.h>

typedef struct {
	uint64_t target;
	bool is_call;
} GoReference;

// In the order of the code, which lies at that address.
GArray *go_references(Bytes code, uint64_t address);
