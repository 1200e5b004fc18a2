// Measures what a hit of a probe costs on this host, by probing a function of our own.
#pragma once
#include "zoom/probes.h"

// The first sites of the probes are used up for it, and they need this many tallies.
#define CALIBRATION_SITES 4
#define CALIBRATION_TALLIES (TALLY_FIRST_CALL + 1)

typedef struct {
	int64_t emulated_ns, stepped_ns;
	int64_t edge_ns; // on top of those, to open or close a call of the function
} HitCosts;

// Leaves the state and the tallies as they were.
bool calibrate(Probes *probes, ZoomMaps shared, HitCosts *costs, GError **err);
uint32_t hit_cost_ns(const HitCosts *costs, const struct site *site);
