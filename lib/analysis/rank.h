// Ranks the paths of a calling-context tree, in two ways. Each keeps at most limit findings.
#pragma once
#include "analysis/finding.h"

// By the samples' weights, with their causes. Each sample belongs to one finding.
Ranking *rank_findings(const Tree *tree, size_t limit);

// As IntroPerf does: each path to a leaf costs the own latencies of its nodes.
// If usual_ns is not NULL, it holds for each node what to take off its own.
Ranking *rank_paths(const Tree *tree, int estimate, const double *usual_ns, size_t limit);
