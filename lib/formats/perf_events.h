// Gives each event of `perf script` its metric. A CPU with several kinds of core has a PMU for
// each, and perf names one event differently on each of them.
#pragma once
#include "formats/readers.h"

typedef struct PerfEvents PerfEvents;

PerfEvents *perf_events_new(Import *import);
void perf_events_free(PerfEvents *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfEvents, perf_events_free)

// Lists the metric in the profile, the first time. event is a string of the dictionary.
bool perf_events_find(PerfEvents *events, uint32_t event, bool has_period, Metric *metric,
		      GError **err);
