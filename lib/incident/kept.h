// A folder of recordings that keep incidents' full detail after history has dropped it. Each is
// named by its window.
#pragma once
#include "store/store.h"

// Saves the whole host's window, unless one holds it already.
bool kept_add(const char *folder, Store *history, Span window, GError **err);
// Deletes the oldest until the rest fit, and returns their size.
uint64_t kept_trim(const char *folder, uint64_t max_bytes);
// The path of one that holds all of the window, or NULL. Caller frees.
char *kept_find(const char *folder, Span window);
