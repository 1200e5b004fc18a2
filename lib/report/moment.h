// Which moment `stuck` can speak of, and whether finding nobody stuck there means anything.
#pragma once
#include "model/profile.h"

typedef struct {
	int64_t time_ns;    // the window's last that was captured
	bool has_data;	    // a selected thread was alive then
	bool has_all_waits; // none that was going on can be missing
} Moment;

// Whether it is a wait, or the part of one, that was going on at that time.
bool sample_waits_at(const Sample *sample, int64_t time_ns);

// Adds a note for whatever falls short.
Moment moment_find(Profile *profile);
