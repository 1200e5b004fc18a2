// The other side of a comparison, for rank and diff: on what scale the two are put, and in words
// why a change counts or does not.
#pragma once
#include "analysis/compare.h"
#include "report/parts.h"

// Adds `baseline` to the report, and notes to the profile. Returns what the baseline's costs are to
// be multiplied by; 0 if there is nothing to compare.
double baseline_describe(json_t *report, Profile *profile, const Query *query, const Tree *before,
			 const Tree *after);
void baseline_print(Page *page, const json_t *report);

// They are compared by the second only for want of evidence that both did the same work.
bool baseline_may_need_totals(const Profile *profile, const Query *query);
// If they are compared by totals and the profile's lack a part, a sentence on that; else NULL.
const char *baseline_shortfall(const Profile *profile, const Query *query);

// A sentence on the change of the total. Caller frees.
char *baseline_verdict(const json_t *report, const Comparison *comparison);
