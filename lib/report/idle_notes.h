// Notes on the waits that the idle rules may have wrong.
#pragma once
#include "analysis/tree.h"
#include "report/parts.h"

// For much hidden time in the middle of work.
void note_hidden_stall(const Tree *tree, Profile *profile, const Query *query);

// For a host's first path, if its threads only wait. ranks is as findings_json() filled it in.
void note_mere_waiting(const Tree *tree, Profile *profile, const Query *query, const json_t *first,
		       const uint32_t *ranks);
