// rank --slow.
#pragma once
#include "report/findings.h"

json_t *slow_findings_json(const Tree *tree, Profile *profile, const Query *query, size_t limit,
			   size_t *count);
