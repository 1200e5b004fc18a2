// A table that a language's runtime keeps in its binaries, for its own tracebacks. For the code
// that it covers, it takes the place of unwind tables, symbols and DWARF. Only workers use this.
#pragma once
#include "elf/lines.h"
#include "unwind/rule.h"

// Each of those that take an address is false outside the table's functions.
typedef struct {
	bool (*covers)(const void *data, uint64_t address);
	bool (*rule)(const void *data, uint64_t address, Rule *rule);
	// The addresses around it that have the same rule.
	bool (*rule_extent)(const void *data, uint64_t address, uint64_t *start, uint64_t *end);
	// Appends the function and those inlined into it, outermost first.
	bool (*places)(const void *data, uint64_t address, GArray *places);
	// The name, which may be NULL, and the extent of a function. They are in address order.
	const char *(*function)(const void *data, uint64_t index, uint64_t *start, uint64_t *end);
} CodeTableOps;

typedef struct {
	const CodeTableOps *ops; // NULL if the file has no table that we can read
	void *data;		 // borrows from the image; g_free() releases it
	uint64_t function_count; // not 0, if there are ops
	const char *shortfall;	 // a static text, if it gives less than the file has
	// Stacks are switched and moved in ways that the code does not show.
	bool moves_stacks;
} CodeTable;

// Zeroes for a file that has none.
typedef CodeTable OpenCodeTable(const Image *image);
