// The worker's side of a zoom's requests. Each returns a floating value.
#pragma once
#include "elf/object.h"

// (how well they match, how many there are, the first few as (offset, full name, is an IFUNC))
#define FOUND_TYPE "(uua(tsb))"
#define MAX_FOUND 32

// With inlined, the functions that hold a copy of one of that name.
GVariant *answer_find(Object *object, const char *typed, bool inlined);
// (why it is refused or "", the plan)
GVariant *answer_plan(Object *object, uint64_t offset);
