// What a runtime's detect looks for in a file.
#pragma once
#include "elf/image.h"

// Calls visit for each defined symbol whose name starts with prefix, with the rest of its name.
// table is ".dynsym" or ".symtab".
typedef void SymbolVisitor(const char *rest, const GElf_Sym *symbol, void *context);
void symbols_each(const Image *image, const char *table, const char *prefix, SymbolVisitor *visit,
		  void *context);

// Zeroes if there is none.
GElf_Sym symbols_find(const Image *image, const char *table, const char *name);

static inline uint64_t export_address(const Image *image, const char *name)
{
	return symbols_find(image, ".dynsym", name).st_value;
}

// The read-only data, which is empty if the file has no such section.
Bytes constants_of(const Image *image);
// What follows the first place with that text.
Bytes bytes_after_text(Bytes bytes, const char *text);
// The decimal number that the bytes start with, which they then start after.
uint32_t bytes_take_decimal(Bytes *bytes);
