// Each thread over all its execs and renames: its exact account, its end, and its part in the
// critical path.
#pragma once
#include "analysis/critical.h"

typedef struct {
	uint64_t id;
	uint32_t latest; // its last entry in the dictionary
	int64_t latest_ns, start_ns;
	const Exit *exit;
	const Sample *wait; // the one that it is in at the window's end
	uint64_t ns[STATE_COUNT], observed_ns;
	uint64_t critical_ns;
	Span longest_part;
} ThreadLife;

// They borrow from the profile. If parts is not NULL, only the threads on that critical_path().
// Past the limit, those that wanted the least CPU are left out; count gets how many there were.
GArray *thread_lives(const Profile *profile, const GArray *parts, size_t limit, size_t *count);
