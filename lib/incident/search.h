// Finds the episodes in a recording, or in history that no daemon has watched.
#pragma once
#include "incident/episode.h"
#include "store/store.h"

typedef struct {
	GArray *episodes;
	size_t services;  // that had enough of a past
	bool is_coarse;	  // some edges are only to the minute
	int64_t hours_ns; // of the window, which has only hours' rollups and was not searched
} Search;

static inline void search_clear(Search *search)
{
	g_clear_pointer(&search->episodes, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

// Adds those of the window that the query's viewer may see. One that lasts to the store's end stays
// open.
bool search_store(Search *search, Store *store, Span window, const Query *query, GError **err);
// Those of a profile that is loaded already, if it has full detail and is of an hour at most.
GArray *search_profile(const Profile *profile, const IdleRules *rules);
