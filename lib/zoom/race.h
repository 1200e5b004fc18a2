// Decides which of a function's call sites are worth their probes. An arm is a call site, and a
// pull is one timed call.
#pragma once
#include "zoom/tally.h"

#include <glib.h>
#include <stdbool.h>

typedef enum { METHOD_RACING, METHOD_REJECTS, METHOD_ALL } Method;
// NULL-terminated.
extern const char *const method_names[];

// A call is slow if it takes this many times the function's median.
#define SLOW_FACTOR 5

// How much of the function's life something has seen.
typedef struct {
	double calls, ns;
} Exposure;

typedef struct {
	// The caller keeps these up to date.
	Totals totals;
	bool is_attached, is_unusable;

	bool is_wanted, is_retired;
	Exposure seen, seen_in_round;
	Sums before_round;
	double pulls, recent_pulls;
} Arm;

typedef struct {
	// The caller keeps these up to date. rest is the function's time outside attached arms.
	Totals function, rest;

	Method method;
	GArray *arms;
	size_t room; // for attached arms
	Exposure seen, round_start;
	Sums function_before_round;
	uint32_t rounds, hunts;
	// A hunt brings every arm back, to find the one that is slow now and then.
	struct {
		bool is_on;
		double calls, until_calls, size_ns;
		Totals function, rest;
	} hunt;
} Race;

// The first arms are wanted from the start.
Race *race_new(Method method, size_t arm_count, size_t room);
void race_free(Race *race);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Race, race_free)

// Credits the attached arms with what has passed since last time. now counts from the start.
void race_observe(Race *race, Exposure now);
// Sets is_wanted. Arms come back only if may_attach.
void race_decide(Race *race, bool may_attach);
// Retires the arm that was pulled most since the last observation but one, whatever it is worth.
void race_shed(Race *race);

// What to multiply an arm's totals by, to estimate them for the whole race.
double race_scale(const Race *race, const Arm *arm);

// Successive Rejects: the pulls that each survivor has by the end of a phase, counted from 1.
uint64_t rejects_pulls(size_t arm_count, uint64_t budget, size_t phase);
