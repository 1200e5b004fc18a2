// Perf events by name, as `record -e EVENT,PERIOD,TITLE` gives them.
#pragma once
#include "model/metric.h"

// The fields of struct perf_event_attr that say what to count.
typedef struct {
	uint32_t type;
	uint64_t config, config1, config2;
	bool exclude_user, exclude_kernel;
} EventCode;

typedef struct {
	EventCode code;
	MetricInfo metric;
} PerfEvent;

// "EVENT[,PERIOD[,TITLE]]". A name that perf does not have built in goes to libpfm4, which is
// loaded only then. Not for several threads.
bool event_parse(const char *text, PerfEvent *event, GError **err);

// Whether it counts in nanoseconds, from a timer.
bool event_is_clock(EventCode code);

// What count would have been, had the counter run for all the time that it was enabled.
uint64_t event_scale(uint64_t count, uint64_t enabled_ns, uint64_t running_ns);
