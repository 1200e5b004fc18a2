// The perf events of `record -e`, each opened on every CPU.
#pragma once
#include "capture/programs.h"

typedef struct EventMeters EventMeters;

// Borrows the events in options. Must be freed before the programs.
EventMeters *event_meters_start(const Programs *programs, const CaptureOptions *options,
				GError **err);
void event_meters_free(EventMeters *meters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventMeters, event_meters_free)

// Follows the CPUs that come and go. Any thread may call this and the next.
void event_meters_tend(EventMeters *meters);
// Notes each event that has so far had to share its counter, or has got none.
void event_meters_note(EventMeters *meters, Profile *chunk);
