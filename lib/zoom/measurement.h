// What a zoom has found, and its report.
#pragma once
#include "report/report.h"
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

json_t *zoom_build(const Measurement *measurement);
// The JSON may come from another host, so this copes with any.
void zoom_print(Page *page, const json_t *report);
