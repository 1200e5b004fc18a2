// Finds the DWARF unit and the function that hold an address, also where the unit's entries are in
// a split file.
#pragma once
#include "elf/split_dwarf.h"

typedef struct {
	Dwarf_Die die;	   // in the binary; it has the lines and the names of the files
	SplitUnit *split;  // or NULL
	bool was_missed;   // its split file has been asked for
	GArray *functions; // built on first use
} Unit;

typedef struct Units Units;

// Borrows both.
Units *units_new(const Image *image, Dwarf *dwarf);
void units_free(Units *units);

// Borrowed; NULL if there is none.
Unit *units_find(Units *units, uint64_t address);
Dwarf_Die *unit_function(Unit *unit, uint64_t address);
// Whether that entry of the unit has code at address.
bool unit_entry_holds(const Unit *unit, Dwarf_Die *die, uint64_t address);
bool can_hold_functions(int tag);
// Appends, as Dwarf_Die, the compiled functions that hold address. Merging can leave several.
void units_functions(Units *units, uint64_t address, GArray *functions);

// True once for each unit that lacks its split file. The texts are borrowed, and may be empty.
bool units_miss_file(Units *units, uint64_t address, const char **directory, const char **name);
// Takes file, a .dwo or a .dwp. False unless it has the rest of the unit at address.
bool units_add_file(Units *units, uint64_t address, Image *file);

// Whether any unit defines a global or static function of that plain name. False if that cannot be
// told, because the units are split, or too many to go through.
bool units_define(Units *units, const char *name, bool *is_defined);
