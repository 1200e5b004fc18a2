// Which stretch of a daemon's history a query means, while capture goes on.
#pragma once
#include "profiles/served.h"

// Waits out the query's seconds, if any, and until its window is stored.
bool live_window_await(const ProfileRequest *asked, const Query *query, Span *window, GError **err);
