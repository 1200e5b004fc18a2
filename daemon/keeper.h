// A thread that rolls history up and drops what is too old, so that capture need not.
#pragma once
#include "store/history.h"

typedef struct Keeper Keeper;

// Borrows both.
Keeper *keeper_start(Store *store);
void keeper_stop(Keeper *keeper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keeper, keeper_stop)
