// Names what a wait was for: a path, an address, or a cgroup's limit.
#pragma once
#include "model/evidence.h"
#include "model/profile.h"

// One allocation, for g_free().
typedef struct {
	SocketFacts facts;
	struct limit quota, memory;
	uint16_t target;
	char name[];
} WaitTarget;

WaitTarget *wait_target_new(const struct waited *waited);
// Fills in the facts of a wait's blocked or runnable part. target may be NULL.
void wait_target_describe(const WaitTarget *target, Dict *dict, Sample *sample);
