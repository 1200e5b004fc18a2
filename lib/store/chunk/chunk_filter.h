// Copies the part of stored chunks that a query asks for, and may see, into its answer.
#pragma once
#include "model/query.h"

// The threads of a process tree, gathered over all the dictionaries that a query reads.
typedef struct ProcessTree ProcessTree;

ProcessTree *process_tree_new(void);
void process_tree_free(ProcessTree *processes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessTree, process_tree_free)
void process_tree_learn(ProcessTree *processes, const Dict *dict, uint32_t root_pid);

// Serves the chunks of one segment.
typedef struct ChunkFilter ChunkFilter;

// processes is needed only if the query has children. clock_ns turns chunk time into Unix time.
ChunkFilter *chunk_filter_new(const Dict *shared, int64_t clock_ns, const Query *query,
			      ProcessTree *processes, Profile *answer, GError **err);
void chunk_filter_free(ChunkFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChunkFilter, chunk_filter_free)

// For windows whose answers will be added up: a chunk's losses go to only one of them.
void chunk_filter_partition(ChunkFilter *filter);

// chunk->window must be set.
// Of the chunks that follow, leaves out what lies before this time of theirs.
void chunk_filter_start_at(ChunkFilter *filter, int64_t start_ns);
void chunk_filter_add(ChunkFilter *filter, const Profile *chunk);
