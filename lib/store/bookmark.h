// For a reader that works its way through a history while it grows.
#pragma once
#include "store/store.h"

// A moment that keeps its place among the chunks when the wall clock is stepped.
typedef struct {
	int64_t unix_ns;
	int64_t segment, clock_ns; // where it lies, and how that was dated; zeroes if nowhere
} Bookmark;

bool bookmark_place(Store *store, int64_t unix_ns, Bookmark *mark, GError **err);
// Moves it as far as its segment has been dated anew since.
bool bookmark_follow(Store *store, Bookmark *mark, GError **err);

// How much of the window is not a gap. Decodes no chunk.
bool store_captured_ns(Store *store, Span window, int64_t *ns, GError **err);
