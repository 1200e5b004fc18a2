// The enricher's part for languages: finds CPython in a process and reads its code objects, and
// follows a JIT's files.
#pragma once
#include "ingest/enricher.h"
#include "runtime/jit/parse.h"

#define JIT_TAIL_BYTES 64

typedef struct {
	int64_t offset;
	uint8_t tail[JIT_TAIL_BYTES]; // the last bytes read; if they change, the file is a new one
} JitFile;

// What is known of one process. Starts zeroed.
typedef struct {
	bool is_python, has_told_kernel;
	struct python_layout python; // minor is 0 for an unknown version
	uint32_t parent_pid;	     // if it has been forked from a Python

	bool makes_code;
	Binary *jitdump;
	JitFile files[JIT_FORMATS];
	int64_t next_read_ns;
	int64_t start_ns; // of its oldest thread

	int64_t avoid_until_ns; // after it has made the helper hang
} Runtime;

void runtime_clear(Runtime *runtime);
// What a child inherits.
Runtime runtime_fork(const Runtime *parent, uint32_t parent_pid);

typedef struct Runtimes Runtimes;

// Borrows options.
Runtimes *runtimes_new(Binaries *binaries, const EnricherOptions *options);
void runtimes_free(Runtimes *runtimes);
void runtimes_tidy(Runtimes *runtimes);

// False if the file could not be examined this time.
bool runtime_see_map(Runtimes *runtimes, Runtime *runtime, const struct map_record *map);
// Emits the records that the event's frames need for their names.
void runtime_see_event(Runtimes *runtimes, Runtime *runtime, struct event *event);
// The frames of a thread that the sweep found asleep, or NULL. Caller frees.
struct python_stack *runtime_peek_python(Runtimes *runtimes, Runtime *runtime,
					 const struct event *event);
