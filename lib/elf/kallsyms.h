// Names for addresses in the kernel, its modules and its BPF programs.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct Kallsyms Kallsyms;

// symbols reads like /proc/kallsyms and may be NULL; modules is the text of /proc/modules.
Kallsyms *kallsyms_parse(FILE *symbols, const char *modules);
void kallsyms_free(Kallsyms *kallsyms);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kallsyms, kallsyms_free)

// False if the kernel hid its addresses.
bool kallsyms_is_usable(const Kallsyms *kallsyms);
bool kallsyms_is_core(const Kallsyms *kallsyms, uint64_t address);

// kallsyms has no sizes, so a BPF program that is not listed would borrow a neighbour's name.
// Their names come from elsewhere, with extents.
void kallsyms_clear_programs(Kallsyms *kallsyms);
void kallsyms_add_program(Kallsyms *kallsyms, uint64_t address, uint64_t size, const char *name);

// Changes whenever an address may have another name, also from one Kallsyms to the next.
unsigned kallsyms_edition(const Kallsyms *kallsyms);

// NULL if nothing covers address. module is set to "[kernel]", "[bpf]" or "[its name]".
// Both are borrowed until kallsyms changes.
const char *kallsyms_find(const Kallsyms *kallsyms, uint64_t address, const char **module);
