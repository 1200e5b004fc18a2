// The name of a function, from its entry in the debug data.
#pragma once
#include <elfutils/libdw.h>

// Entries that lie deeper are not followed.
#define MAX_NESTING 200

// Demangled, or NULL if it has none. Caller frees.
char *entry_name(Dwarf_Die *die);
