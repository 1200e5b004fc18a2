// Keeps the kernel's symbols current as modules and BPF programs come and go.
#pragma once
#include "elf/kallsyms.h"

typedef struct {
	Kallsyms *kallsyms;
	char *modules;	  // /proc/modules when they were read, without the use counts
	GBytes *programs; // the ids of those that kallsyms knows
} KernelNames;

// Starts from a zeroed one.
void kernel_names_refresh(KernelNames *names);
void kernel_names_clear(KernelNames *names);
