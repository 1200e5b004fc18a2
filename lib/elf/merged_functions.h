// Functions with the same code, which a linker (--icf) or a compiler (gcc's -fipa-icf, Rust) has
// merged into one. Their symbols share an address, as do the aliases of a single function, which
// keep one plain name.
#pragma once
#include "elf/lines.h"
#include "elf/symtab.h"

// The demangled names of the functions that share symbol's code, or NULL if it is only one. lines
// may be NULL. The caller unrefs the array.
GPtrArray *merged_names(const Image *image, const Symtab *symtab, Lines *lines,
			const Symbol *symbol);

bool linker_can_merge(const Image *image);

// The one among names that DWARF means by callee, or NULL. Borrowed.
const char *merged_choose(const GPtrArray *names, const char *callee);
// "first [or second]", or "first [or 5 others]". Caller frees.
char *merged_label(const GPtrArray *names);
