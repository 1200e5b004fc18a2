// A process's executable mappings. Forked processes share one until either changes it.
#pragma once
#include "elf/binary.h"

typedef struct {
	uint64_t start, end, offset;
	Binary *binary; // NULL for anonymous memory
} Mapping;

// NULL is the empty space.
typedef struct AddressSpace AddressSpace;

AddressSpace *address_space_ref(AddressSpace *space);
void address_space_unref(AddressSpace *space);

// Replaces whatever was mapped there. Takes its own reference to the binary.
void address_space_map(AddressSpace **space, Mapping mapping);

// Changes with the mappings. No two spaces have the same.
uint64_t address_space_edition(const AddressSpace *space);
// Borrowed until the space changes.
const Mapping *address_space_find(const AddressSpace *space, uint64_t address);
