// The tasks that are parked at one moment, by process and stack.
#pragma once
#include "analysis/chain.h"

typedef struct {
	const Sample *sample; // of the oldest
	double count;	      // an average over about a second, or an estimate
	uint64_t age_ns;      // for which the oldest has been seen to wait
	WaitKind kind;
	uint32_t own; // the part of the stack that ends in its own code
	Chain *chain; // or NULL
} ParkedGroup;

typedef struct {
	GArray *groups; // those to show, the most urgent first
	double idle_hidden, omitted;
	const ParkedGroup *worst; // the first that is held up for long, or NULL
	bool has_unclear;	  // for that long
} StuckTasks;

// Borrows profile. The limit is on groups.
StuckTasks stuck_tasks_find(const Profile *profile, int64_t time_ns, bool shows_idle, size_t limit);
void stuck_tasks_clear(StuckTasks *tasks);
