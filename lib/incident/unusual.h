// Whether a place's cost is unlike its past. docs/internals/incidents.md has the reasoning.
#pragma once
#include "incident/past.h"

// Whether there is enough of it to judge by.
bool past_is_enough(const Past *past);

// In the window that ends with the slot. is_server: the service waits for work now and then, unlike
// a job, whose phases are no incidents.
bool place_is_unusual(const Past *past, const Place *place, int64_t slot, bool is_server);
// Whether the code that it usually runs has all grown, rather than some of it or other code.
bool past_has_more_load(const Past *past, int64_t slot);
// Whether it rises again when a timer would have it do so, and no higher than before.
bool place_is_on_schedule(const Past *past, const Place *place, int64_t slot, int64_t start_slot);
