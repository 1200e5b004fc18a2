// Each syscall's exact counts, its sampled time, and the code that calls it.
#pragma once
#include "analysis/tree.h"

typedef struct {
	uint32_t name;
	// Of the calls that were counted.
	uint64_t count, errors, total_ns, max_ns;
	Histogram histogram;
	// From samples.
	uint64_t sampled_ns, idle_ns;
	uint64_t edge_ns;		      // in waits that cross an edge of the window
	GHashTable *callers, *hidden_callers; // ID(node) to weight

	bool is_unfinished; // much of its time is in calls that the counts lack
	uint64_t shown_ns;  // the best figure for its time
} SyscallRow;

typedef struct {
	Tree *tree;
	GArray *rows; // by shown_ns
	int64_t captured_ns, counted_ns;
	bool has_counts; // they cover enough of what was captured
} Syscalls;

// Borrows profile.
Syscalls *syscalls_new(const Profile *profile, bool show_idle);
void syscalls_free(Syscalls *syscalls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Syscalls, syscalls_free)
