// Where a function's probes go. Plain data, so that a worker can send it.
#pragma once
#include "abi/zoom.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_CALL_SITES 2048
#define MAX_EDGES 256
#define NO_SITE UINT32_MAX

// Call number i has the tally TALLY_FIRST_CALL + i.
typedef struct {
	uint64_t target;      // an offset in the file, or 0 if it is indirect
	uint32_t site, after; // after is NO_SITE if nothing follows
	uint32_t is_tail, unused;
} PlannedCall;

typedef struct {
	struct part parts[ZOOM_MAX_PARTS];
	uint32_t moves_stacks;
	uint32_t skipped_calls; // that cannot be timed
} PlanSummary;

typedef struct {
	PlanSummary summary;
	GArray *sites; // struct site
	GArray *calls; // PlannedCall
} Plan;

Plan *plan_new(void);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

// Entries, exits and restarts, which keep their probes throughout.
static inline bool site_is_edge(const struct site *site)
{
	return site->flags & (SITE_ENTRY | SITE_EXIT | SITE_RESTART);
}

#define PLAN_TYPE "(ayayay)"
// Floating.
GVariant *plan_to_value(const Plan *plan);
// NULL unless every index is in range and every site within the function.
Plan *plan_from_value(GVariant *value);
