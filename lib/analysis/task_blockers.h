// What parked tasks wait for within their own process.
#pragma once
#include "analysis/timelines.h"
#include "classify/owner.h"
#include "classify/wait_kind.h"

// Appends to overlaps what the task that they wait for did in the span. If their lock has no known
// holder, that is whatever keeps busy the first place after it, in the function that takes it. For
// a plain future, it is the threads that hand results to their event loop.
void task_blockers_find(Timelines *timelines, const Dict *dict, Owners *owners, WaitKinds *kinds,
			const Sample *wait, Span span, GArray *overlaps);
