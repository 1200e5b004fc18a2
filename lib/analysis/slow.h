// Finds the runs that took far longer than chance explains, and what they did that others did not.
#pragma once
#include "analysis/tree.h"

typedef struct {
	Run run;
	uint32_t node, index; // the second, in the list
	uint64_t thread_id;
	uint64_t usual_runs, usual_ns; // what it was compared with; their median, aggressive
	bool among_steps;	       // those were its caller's other calls
} SlowRun;

// Looks at every function, or at those that wanted[node] marks. Returns SlowRuns that do not
// overlap, longest first. Those that may be many calls are only counted, in unsure_count.
GArray *slow_find(const Tree *tree, const bool *wanted, size_t *unsure_count);

// Whether any of those functions has enough runs beside it for one to be found slow.
bool slow_can_judge(const Tree *tree, const bool *wanted);

// Removes those whose samples do not account for their length, and returns how many.
size_t slow_drop_pauses(const Tree *tree, GArray *slow_runs);

// A tree with the same nodes, whose costs are those of the slow runs less what as many usual runs
// would have cost. For each sample that has a cost in it, sample_runs gets its run's index.
Tree *slow_tree(const Tree *tree, const GArray *slow_runs, bool show_idle, uint32_t *sample_runs);
