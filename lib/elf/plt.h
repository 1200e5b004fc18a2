// Linkage tables, as far as they are alike on every processor.
#pragma once
#include "elf/image.h"

// Each gives the section's header.
bool in_section(const Image *image, const char *name, uint64_t address, GElf_Shdr *header);
bool in_plt(const Image *image, uint64_t address, GElf_Shdr *header);

// "name@plt" for the entry that jumps through this slot, or NULL. Caller frees.
char *plt_name(const Image *image, uint64_t slot);
