// Completes the stream of records with what only the host can tell: the mappings of old
// processes, open files, the stacks of sleeping threads, and cgroup paths. For one thread only.
#pragma once
#include "runtime/tracker.h"

typedef struct Enricher Enricher;

typedef struct {
	bool whole_host; // otherwise only processes that BPF reports, and first_pid
	uint32_t first_pid;
	bool keep_argv;
	RuntimeHooks hooks; // emit gets the whole of the completed stream
} EnricherOptions;

Enricher *enricher_new(Binaries *binaries, EnricherOptions options);
// May emit a last record.
void enricher_free(Enricher *enricher);

// Looks at the tasks of the processes whose turn it is. Returns when to call it again, or
// INT64_MAX.
int64_t enricher_look_at_tasks(Enricher *enricher);
// Takes the record.
void enricher_record(Enricher *enricher, struct record *record);
