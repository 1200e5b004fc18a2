// The x86-64 code that linkers and start files add without unwind tables or symbols.
#pragma once
#include "object/image.h"
#include "unwind/rule.h"

// For entry points, linkage tables, and the functions that run constructors and destructors.
bool stub_rule(const Image *image, uint64_t address, Rule *rule);

// "name@plt" for an address in a linkage table, or NULL. Caller frees.
char *stub_name(const Image *image, uint64_t address);
