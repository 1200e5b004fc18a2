// Gives a batch's frames their names.
#pragma once
#include "ingest/batch.h"
#include "object/kallsyms.h"
#include "object/names.h"

// Afterwards batch->profile is an ordinary profile.
void batch_name(Batch *batch, Names *names, const Kallsyms *kallsyms);
