// Ranks the paths of a calling-context tree. docs/method.md explains both rankings.
#pragma once
#include "analysis/tree.h"

typedef struct {
	uint32_t node;
	uint64_t cost; // of the finding, within this node
} Step;

typedef struct {
	uint32_t process;
	uint64_t cost;
	uint64_t cost_by_state[STATE_COUNT];
	uint64_t queued; // the part of the cost that other paths spent in line behind this one
	uint64_t samples;
	double variance;
	GArray *path;	 // Step, outermost first; down to where the cost is greatest
	guint culprit;	 // in path: the function to look at
	GArray *callees; // Step: the culprit's costliest
} Finding;

// Each returns at most limit Findings, costliest first, and stores how many there were in all.

// By the samples' weights. Each sample belongs to one finding.
// If ranks is not NULL, it gets for each node the number of the finding that has its samples, or 0
// if there is none or they are only in its queue.
GArray *rank_findings(const Tree *tree, size_t limit, size_t *count, uint32_t *ranks);

// As IntroPerf does: each path to a leaf costs the own latencies of its nodes.
// If usual_ns is not NULL, it holds for each node what to take off its own.
GArray *rank_paths(const Tree *tree, int estimate, const double *usual_ns, size_t limit,
		   size_t *count);

// A node's own latency, without hidden idle waits.
uint64_t shown_latency(const Node *node, int estimate);
