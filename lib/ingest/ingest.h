// Turns the ordered stream of records into batches of samples. For one thread only.
#pragma once
#include "base/clock.h"
#include "ingest/batch.h"
#include "records/stream.h"

typedef struct Ingest Ingest;

// The times and weights of samples are multiples of grain_ns, which is whole microseconds.
Ingest *ingest_new(Binaries *binaries, const char *host, int64_t grain_ns);
void ingest_free(Ingest *ingest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ingest, ingest_free)

// Returns a batch, which the caller owns, when the record ends a chunk. The first after the
// warm-up has an empty window: it marks the start, before which not every thread was known.
Batch *ingest_record(Ingest *ingest, const struct record *record);
