// Whether a ranking shows anything worth acting on, and where dwell could not have seen it.
#pragma once
#include "analysis/finding.h"

// Why an all-clear cannot be given.
typedef struct {
	uint32_t task_process; // the name of one whose tasks were not read
	bool has_losses, has_gaps;
} BlindSpots;

BlindSpots blind_spots_find(const Profile *profile);

static inline bool blind_spots_any(const BlindSpots *spots)
{
	return spots->task_process || spots->has_losses || spots->has_gaps;
}

// The first of the findings that is too large for a healthy host, or NULL.
const Finding *findings_first_notable(const Tree *tree, const GArray *findings);
