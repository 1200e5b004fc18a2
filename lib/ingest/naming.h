// Gives the frames of batches their names. For one thread only.
#pragma once
#include "elf/kallsyms.h"
#include "elf/symbolizer.h"
#include "ingest/batch.h"

typedef struct Namer Namer;

// Borrows symbolizer.
Namer *namer_new(Symbolizer *symbolizer);
void namer_free(Namer *namer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Namer, namer_free)

// Afterwards batch->profile is an ordinary profile. Most stacks come again, so it shares its
// dictionary with the batches before and after it.
void namer_name(Namer *namer, Batch *batch, const Kallsyms *kallsyms);
