// Reads what tap.c saved in the current directory.
#pragma once
#include "elf/kallsyms.h"
#include "records/stream.h"

#include <stdio.h>

// NULL at the end. Free with record_free().
struct record *raw_read(FILE *file, Binaries *binaries);
Kallsyms *raw_kallsyms(void);
int raw_open_debug(void *unused, const Binary *binary, const char *path);
