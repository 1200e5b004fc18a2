// Copies the part of stored chunks that a query asks for, and may see, into its answer.
#pragma once
#include "model/query.h"

// The threads of a process tree, gathered over all the dictionaries that a query reads.
typedef struct Family Family;

Family *family_new(void);
void family_free(Family *family);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Family, family_free)
void family_learn(Family *family, const Dict *dict, uint32_t root_pid);

// Serves the chunks of one segment.
typedef struct Picker Picker;

// family is needed only if the query has children. clock_ns turns chunk time into Unix time.
Picker *picker_new(const Dict *shared, int64_t clock_ns, const Query *query, Family *family,
		   Profile *answer, GError **err);
void picker_free(Picker *picker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Picker, picker_free)

// For windows whose answers will be added up: a chunk's losses go to only one of them.
void picker_partition(Picker *picker);

// chunk->window must be set.
// Of the chunks that follow, leaves out what lies before this time of theirs.
void picker_start_at(Picker *picker, int64_t start_ns);
void picker_add(Picker *picker, const Profile *chunk);
