// Profiles in other tools' formats. Exports keep idle waits.
#pragma once
#include "profile/query.h"

// Gzipped. notes are added as comments.
GBytes *pprof_write(const Profile *profile, Metric metric, const GPtrArray *notes);
GBytes *folded_write(const Profile *profile, Metric metric);
