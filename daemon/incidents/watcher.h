// Watches what the daemon captures for incidents, logs them, and keeps them and their detail under
// the state directory. Any thread may use it.
#pragma once
#include "incident/search.h"

// Of --history-mb.
#define INCIDENTS_PART 10

typedef struct Watcher Watcher;

// Borrows the history.
Watcher *watcher_start(Store *history, const char *state_dir, uint64_t history_bytes);
// Once no more chunks come.
void watcher_stop(Watcher *watcher);

// The chunk's times are monotonic, and it has been stored.
void watcher_add(Watcher *watcher, const Profile *chunk);

// Adds the window's episodes that viewer may see. Returns the time since which it has watched.
int64_t watcher_list(Watcher *watcher, Span window, int64_t viewer, Search *search);
// A recording with the window's full detail, if history no longer has that; else NULL. Caller
// closes it.
Store *watcher_open_detail(Watcher *watcher, Span window);
