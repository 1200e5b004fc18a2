// For a reader that works its way through what this host captures, while history grows. Rollups
// and what other hosts have sent do not count here.
#pragma once
#include "store/store.h"

// A moment that keeps its place among the chunks when the wall clock is stepped.
typedef struct {
	int64_t unix_ns;
	// The segment that it lies in, and how that was dated; zeroes if there was none. An id
	// would change when the segment moves from memory to the file.
	int64_t stream, start_ns, clock_ns;
} Bookmark;

bool bookmark_place(Store *store, int64_t unix_ns, Bookmark *mark, GError **err);
// Moves it as far as its segment has been dated anew since.
bool bookmark_follow(Store *store, Bookmark *mark, GError **err);

// From the first chunk to the last, in Unix time; zeroes if there is none.
bool store_own_span(Store *store, Span *span, GError **err);
// How much of the window is not a gap.
bool store_own_ns(Store *store, Span window, int64_t *ns, GError **err);
// The first time from unix_ns on that is not in a gap, or unix_ns if there is none.
bool store_own_next(Store *store, int64_t unix_ns, int64_t *next_ns, GError **err);
// With all detail, for the host of that name if others have sent chunks too.
Profile *store_load_own(Store *store, Span window, const char *host, GError **err);
