// The function symbols of one or more images, by address.
#pragma once
#include "elf/image.h"

typedef struct {
	uint64_t address, size;
	const char *name; // borrowed from its image
	int rank;	  // the lowest among aliases is the name that people know
	int binding;
} Symbol;

typedef struct Symtab Symtab;

Symtab *symtab_new(void);
void symtab_free(Symtab *symtab);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symtab, symtab_free)

// Adds .symtab and .dynsym. image must outlive symtab.
void symtab_add(Symtab *symtab, const Image *image);

// The symbol whose extent holds address, or NULL. One without a size has no extent, so it is
// returned only if it stands at function_start.
const Symbol *symtab_find(const Symtab *symtab, uint64_t address, uint64_t function_start);
// The others at the address of one that was found, best first. Some may repeat a name.
const Symbol *symtab_others(const Symtab *symtab, const Symbol *symbol, size_t *count);
