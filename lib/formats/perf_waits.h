// Waits, from the scheduler's tracepoints in the text of `perf script`.
#pragma once
#include "formats/perf_lines.h"
#include "formats/readers.h"

typedef struct PerfWaits PerfWaits;

PerfWaits *perf_waits_new(Import *import);
void perf_waits_free(PerfWaits *waits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfWaits, perf_waits_free)

// Takes every sample, with its event's name and the text after that.
void perf_waits_see(PerfWaits *waits, const Sample *sample, const char *event, const char *fields);
void perf_waits_resume(PerfWaits *waits, uint32_t tid, int64_t time_ns);
// Adds them to the profile, whose window must be known, unless too many lack an end.
bool perf_waits_finish(PerfWaits *waits, bool *has_waits, GError **err);
