// Which episodes of the same time have one cause.
#pragma once
#include "analysis/finding.h"
#include "incident/episode.h"

// For each Episode, the index of the first with the same cause. ranking is of all their services.
// Caller frees.
guint *episodes_link(const GPtrArray *episodes, const Ranking *ranking);
