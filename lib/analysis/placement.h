// Every metric's cost on each CPU, in slots of time.
#pragma once
#include "model/profile.h"

typedef struct {
	uint32_t cpu;				     // or CPU_UNKNOWN
	const CpuPlace *place;			     // NULL if the topology is unknown
	uint64_t *costs[METRIC_COUNT + MAX_METRICS]; // for each metric its slots; NULL for no cost
} CpuCosts;

typedef struct {
	GArray *metrics; // MetricInfo
	GArray *cpus;	 // CpuCosts, by number; idle ones too if the topology is known
	int64_t slot_ns;
	uint32_t slots;
} Placement;

// Borrows profile. Slots last at least slot_ns, and longer if there would be too many; 0 asks for
// one. If through is not NULL, only stacks with a function of one of those names count.
Placement *placement_new(const Profile *profile, int64_t slot_ns, const GPtrArray *through,
			 bool show_idle);
void placement_free(Placement *placement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Placement, placement_free)

// metric indexes the placement's metrics.
uint64_t placement_total(const Placement *placement, const CpuCosts *cpu, guint metric);
