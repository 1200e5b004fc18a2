// Shared by the files that make a rollup.
#pragma once
#include "analysis/runs.h"
#include "store/rollup/rollup.h"

// A run that took much longer than its function usually does.
typedef struct {
	Span span;
	uint64_t thread_id;
	uint32_t node;
	uint64_t excess_ns;
} Episode;

typedef struct {
	const Profile *source;
	const Tree *tree;
	size_t scale;
	Profile *out;
	DictMap *map;
	uint32_t *threads; // for each of the source's, what stands for it
	GHashTable *kept;  // ID(thread id), of those that stand for themselves
	GArray *episodes;
} RollupJob;

// In this order.
void rollup_threads(RollupJob *job);
void rollup_runs(RollupJob *job);
void rollup_samples(RollupJob *job);

// Whether a process may have one more of something. taken counts by ID(its name).
static inline bool take_turn(GHashTable *taken, uint32_t process, size_t most)
{
	idmap_add(taken, process, 1);
	return idmap_get(taken, process) <= most;
}
