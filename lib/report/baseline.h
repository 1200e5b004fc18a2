// The other side of a comparison, for rank and diff.
#pragma once
#include "analysis/compare.h"
#include "report/parts.h"

// Adds `baseline` to the report, and notes to the profile. Returns what the baseline's costs are to
// be multiplied by; 0 if there is nothing to compare.
double baseline_describe(json_t *report, Profile *profile, const Query *query, const Tree *before,
			 const Tree *after);
void baseline_print(Page *page, const json_t *report);
