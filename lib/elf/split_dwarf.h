// Split DWARF (-gsplit-dwarf). The binary keeps a skeleton of each unit, with its lines and
// addresses; the functions and inlined calls are in a .dwo file, or with all others in a .dwp
// package. libdw would open those by path, which a worker cannot, and reads packages only from
// 0.191. So it is given each unit's parts as if they were an ordinary file.
#pragma once
#include "elf/image.h"

typedef struct SplitUnit SplitUnit;

// The .dwo file that a unit names, or NULL if the unit is not a skeleton. Borrowed.
const char *split_file_name(Dwarf_Die *unit);
bool split_is_package(const Image *file);

// NULL unless file has the rest of skeleton, which is a unit of binary. Borrows all three.
SplitUnit *split_unit_new(const Image *binary, Dwarf_Die *skeleton, const Image *file);
void split_unit_free(SplitUnit *unit);

Dwarf_Die *split_unit_root(SplitUnit *unit);

typedef struct {
	uint64_t start, end;
} CodeRange;

// Appends the CodeRanges of one of its entries. libdw cannot, without the skeleton.
void split_unit_ranges(const SplitUnit *unit, Dwarf_Die *die, GArray *ranges);
