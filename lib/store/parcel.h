// Carries a recording to another store, a chunk at a time, so that each arrives exactly once
// however often it is sent.
#pragma once
#include "store/store.h"

#define MAX_PARCEL_BYTES (64u << 20)

// Reads a recording, which may still be growing. For one thread only.
typedef struct ParcelReader ParcelReader;

// Borrows the store.
ParcelReader *parcel_reader_new(Store *store);
void parcel_reader_free(ParcelReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ParcelReader, parcel_reader_free)

// How many chunks it has so far.
bool parcel_reader_count(ParcelReader *reader, int64_t *count, GError **err);
// number is at most that count. 0 gives a parcel that only asks.
GBytes *parcel_reader_get(ParcelReader *reader, int64_t number, GError **err);

// Stores the parcel if it is the next of its recording. Either way, stored gets how many of that
// recording's chunks the store has had. The parcel may be damaged or hostile. now_ns is monotonic.
bool store_receive(Store *store, GBytes *parcel, int64_t now_ns, int64_t *stored, GError **err);
