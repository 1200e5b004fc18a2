// Completes the stream of records with what only the host can tell: the mappings of old
// processes, open files, the stacks of sleeping threads, and cgroup paths. For one thread only.
#pragma once
#include "records/stream.h"

typedef struct Enricher Enricher;

typedef struct {
	bool whole_host; // otherwise only processes that BPF reports, and first_pid
	uint32_t first_pid;
	bool keep_argv;
	// Gets each record of the completed stream, and owns it.
	void (*emit)(void *context, struct record *record);
	void *context;
	// Tells the kernel side how to find a process's Python frames. False on failure.
	bool (*set_python)(void *kernel, uint32_t pid, const struct python_layout *layout);
	void *kernel;
	int *saw_runtime; // if not NULL, set at each sample of an interpreter or a JIT
} EnricherOptions;

Enricher *enricher_new(Binaries *binaries, EnricherOptions options);
// May emit a last record.
void enricher_free(Enricher *enricher);

// Takes the record.
void enricher_record(Enricher *enricher, struct record *record);
