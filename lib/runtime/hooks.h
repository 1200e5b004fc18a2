// What the code that follows runtimes needs of the capture around it.
#pragma once
#include "records/stream.h"

typedef struct {
	// Gets each record that is added to the stream, and owns it.
	void (*emit)(void *sink, struct record *record);
	void *sink;
	// Tells the kernel side how to find a process's interpreted frames. False on failure.
	bool (*set_interpreter)(void *kernel, uint32_t pid, const struct interpreter *interpreter);
	void *kernel;
	int *saw_runtime; // if not NULL, set at each sample whose names must be read soon
	// Fills in what it can of found, as find_described() in bpf/waited.h does. May be NULL.
	void (*describe_descriptors)(void *kernel, uint32_t tid, const int32_t *descriptors,
				     size_t count, struct waited *found);
	int64_t period_ns; // of the CPU's samples; tasks are looked at in proportion. 0 for never
} RuntimeHooks;
