// The table that the Go runtime (1.18 and later) uses for its own tracebacks. Stripping keeps it.
#pragma once
#include "base/bytes.h"
#include "elf/lines.h"
#include "unwind/rule.h"

typedef struct {
	bool is_since_1_20;
	uint64_t function_count;
	uint64_t text;	     // the address that functions are counted from
	Bytes function_data; // for inlined calls; may be empty
	Bytes names, units, files, values, functions;
} GoTable;

// Borrows bytes. False if they do not start with such a table.
bool gotab_parse(Bytes bytes, GoTable *table);

// The name and extent of the function with that index, below function_count. The name may be NULL.
const char *gotab_function(const GoTable *table, uint64_t index, uint64_t *start, uint64_t *end);

// Each is false for an address outside the table's functions.
bool gotab_covers(const GoTable *table, uint64_t address);
bool gotab_rule(const GoTable *table, uint64_t address, Rule *rule);
// The addresses around it that have the same rule.
bool gotab_rule_extent(const GoTable *table, uint64_t address, uint64_t *start, uint64_t *end);
// Appends the function and those inlined into it, outermost first.
bool gotab_places(const GoTable *table, uint64_t address, GArray *places);

// Whether function_data is right: a sample of the trees of inlined calls, as read from there, agree
// with the other tables.
bool gotab_has_sound_trees(const GoTable *table);
