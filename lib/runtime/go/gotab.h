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

// As in CodeTableOps, for a GoTable.
bool gotab_covers(const void *table, uint64_t address);
bool gotab_rule(const void *table, uint64_t address, Rule *rule);
bool gotab_rule_extent(const void *table, uint64_t address, uint64_t *start, uint64_t *end);
bool gotab_places(const void *table, uint64_t address, GArray *places);
const char *gotab_function(const void *table, uint64_t index, uint64_t *start, uint64_t *end);

// Whether function_data is right: a sample of the trees of inlined calls, as read from there, agree
// with the other tables.
bool gotab_has_sound_trees(const GoTable *table);
