// Finds a function's entry, exits and calls in its code. Only workers use this.
#pragma once
#include "elf/object.h"
#include "zoom/plan.h"

// For the function that holds offset. If probes would not be safe, err says why.
Plan *plan_make(Object *object, uint64_t offset, GError **err);
