// An imported file says less than a recording does. This tells what it leaves out.
#pragma once
#include "model/query.h"

#define UNKNOWN_PROCESS "[process]"
// Begins a note that is about one answer, and is untrue of a file that was exported from it.
#define OTHER_METRICS_NOTE "Also recorded, but not shown:"

// False if it gives only totals.
bool profile_has_times(const Profile *profile);
bool profile_has_threads(const Profile *profile);

// A file that gives no length has a window of 1 ns. One that gives no date begins at 0, or at the
// time since its host was booted.
bool window_has_length(Span window);
bool window_has_date(Span window);

// From a module's path, as perf or our own exports give it.
bool module_is_kernel(const char *path);

// Each says why, if the profile cannot answer. command is a FOR_ flag.
bool origin_allows_query(const Profile *profile, const Query *query, GError **err);
bool origin_allows_report(const Profile *profile, unsigned command, GError **err);
// For what needs each sample's time and thread. The error starts with what.
bool origin_needs_runs(const Profile *profile, const char *what, GError **err);
