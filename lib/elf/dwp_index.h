// The index of a .dwp file, which says where in each of its sections a unit's part lies. Reads
// DWARF 5's form (7.3.5) and GNU's version 2, which goes with DWARF 4.
#pragma once
#include "base/bytes.h"

// As the index numbers them. In version 2 the last is something else, which goes unused.
typedef enum {
	DWP_INFO = 1,
	DWP_ABBREVIATIONS = 3,
	DWP_STRING_OFFSETS = 6,
	DWP_RANGE_LISTS = 8,
} DwpSection;

// Borrows from the index.
typedef struct {
	uint64_t columns;
	Bytes sections, offsets, sizes;
} DwpRow;

// index is .debug_cu_index. False if it has no unit of that id.
bool dwp_find(Bytes index, uint64_t id, DwpRow *row);
// The unit's part of that section, whose contents are whole. Empty if it has none.
Bytes dwp_part(const DwpRow *row, DwpSection section, Bytes whole);
