// Tells a wait for a thread's end from other waits on a shared futex. Capture sees only the call's
// arguments, which a barrier, a lock or a program's own futex can have as well.
#pragma once
#include "model/profile.h"

// Whether a sample that has SAMPLE_JOIN and this stack is in pthread_join.
bool stack_may_join(const Dict *dict, uint32_t stack);

static inline bool sample_is_join(const Dict *dict, const Sample *sample)
{
	return sample->flags & SAMPLE_JOIN && stack_may_join(dict, sample->stack);
}
