// The code that linkers, start files and the kernel add without unwind tables or symbols.
#pragma once
#include "elf/image.h"
#include "unwind/rule.h"

// For linkage tables, and whatever else of that kind cannot be scanned.
bool stub_rule(const Image *image, uint64_t address, Rule *rule);

// "name@plt" for an address in a linkage table, or NULL. Caller frees.
char *stub_name(const Image *image, uint64_t address);
