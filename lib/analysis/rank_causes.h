// The ranking that users see: each finding has its chain, the victims of one cause are one finding,
// and what is unclear stands apart.
#pragma once
#include "analysis/finding.h"
#include "model/query.h"

// The tree must outlive it.
Ranking *rank_by_cause(const Tree *tree, const Query *query, size_t limit);
