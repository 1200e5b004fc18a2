// The chain of threads that decided when a command ended.
#pragma once
#include "model/profile.h"

typedef struct {
	Span span;
	uint64_t thread_id;
} CriticalPart;

// Legs that follow each other without a break, in order of time. Empty if there are no threads.
GArray *critical_path(const Profile *profile);
