// A thread that rolls history up and drops what is too old, so that capture need not.
#pragma once
#include "store/history/history.h"

typedef struct Upkeep Upkeep;

// Borrows the store.
Upkeep *upkeep_start(Store *store);
void upkeep_stop(Upkeep *upkeep);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Upkeep, upkeep_stop)
