// What a zoom has measured, and the times of the function and its callees that follow from it.
#pragma once
#include "model/profile.h"
#include "zoom/race.h"
#include "zoom/target.h"

typedef enum { END_DEADLINE, END_EXIT, END_BUDGET, END_INTERRUPT } Ending;

// The share of one CPU that the probes may cost the process in the long run.
#define ZOOM_BUDGET 0.25

// Everything is borrowed. Arm i of the race is call i of the plan.
typedef struct {
	Target *target;
	FileOffset place;
	const Plan *plan;
	const Race *race;
	const struct tally *tallies;
	const struct zoom_state *state;
	const GArray *open_calls; // struct open_call
	Span window;
	int64_t end_ns; // on the kernel's clock
	Ending ending;
} Measurement;

// The calls to one function, from all the sites that make them.
typedef struct {
	char *function;
	NamedPlace place; // of the site that took longest
	struct tally tally;
	uint64_t count; // with those that did not return
	uint64_t sites;
	double observed_ns, whole_ns, heaviest_ns; // whole is the estimate for the whole window
	double share;				   // of the zoomed function's time
	bool is_tail, is_retired;
} TimedCalls;

typedef struct {
	uint32_t tid;
	int64_t age_ns;
	char *callee; // that it is in, or NULL
} UnfinishedCall;

typedef struct {
	GPtrArray *calls;	 // TimedCalls: the zoomed function, and then its callees by time
	GArray *unfinished;	 // UnfinishedCall: the oldest
	uint32_t unusable_sites; // that could not have probes
	uint32_t unseen_sites;	 // that did not get a turn
} ZoomResult;

// Borrows from the measurement's target.
ZoomResult *zoom_result_new(const Measurement *measurement);
void zoom_result_free(ZoomResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZoomResult, zoom_result_free)
