// Exact syscall counts: attaches the hooks and empties their per-CPU tables. For one thread only.
#pragma once
#include "capture/programs.h"

typedef struct Counter Counter;

Counter *counter_start(Programs *programs, GError **err);
// Detaches the hooks.
void counter_free(Counter *counter);

// Appends the counts since the last call to records, and returns the time that they cover.
Span counter_collect(Counter *counter, GPtrArray *records);
