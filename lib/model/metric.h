// What a profile's samples measure: the built-in metrics, and extra ones that have a name.
//
// To give a profile an extra metric:
//	MetricInfo info = metric_info("alloc_space", UNIT_BYTES);
//	if (profile_add_metric(profile, &info, err))
//		sample = (Sample){ .kind = SAMPLE_EXTRA, .metric = info.id, .weight = 4096, ... };
// To read one, call query_choose_metric() and use query->metric like any other.
#pragma once
#include "base/error.h"

#include <stdint.h>

#define MAX_METRICS 64	    // that one profile lists
#define MAX_METRIC_BYTES 95 // of a name, a unit or an event

#define UNIT_NANOSECONDS "nanoseconds"
#define UNIT_BYTES "bytes"
#define UNIT_COUNT "count"

// An extra metric's number follows from its name, so it is the same in every profile.
typedef enum {
	METRIC_WALL,
	METRIC_CPU,
	METRIC_RUNNABLE,
	METRIC_BLOCKED,
	METRIC_OFFCPU,
	METRIC_SYSCALL,
	METRIC_SPAWN,
	METRIC_TASK,
	METRIC_COUNT, // of the built-in ones
	METRIC_FIRST_EXTRA = 1 << 30,
} Metric;

// Of the built-in ones only; NULL-terminated. For any metric, see profile_metric().
extern const char *const metric_names[METRIC_COUNT + 1];
const char *metric_unit(Metric metric);

typedef struct {
	Metric id;
	char name[MAX_METRIC_BYTES + 1];
	char unit[MAX_METRIC_BYTES + 1];  // any word; the three UNIT_ ones are printed best
	char event[MAX_METRIC_BYTES + 1]; // the perf event that it counts, or ""
	uint64_t period;		  // events for each sample; 0 if unknown
	// An imported file marks one. It then offers no built-in metric that it does not list.
	bool is_default;
} MetricInfo;

Metric metric_id(const char *name);

// Names and units are cut to fit. With a built-in metric's name and unit it is that metric, whose
// samples are of the usual kinds; with another unit the name becomes NAME_UNIT.
MetricInfo metric_info(const char *name, const char *unit);
void metric_set_event(MetricInfo *info, const char *event, uint64_t period);
