// The two workers that all runtimes share, and the daemon's side of them. The helper is privileged
// and only opens and copies files. The decoder is sandboxed and parses them; it keeps nothing from
// one call to the next. Each starts when it is first needed. For one thread only.
#pragma once
#include "runtime/runtime.h"

#define RUNTIME_HELPER_ROLE "runtime"
#define RUNTIME_DECODER_ROLE "decoder"

typedef struct RuntimeWorkers RuntimeWorkers;

RuntimeWorkers *runtime_workers_new(Binaries *binaries);
void runtime_workers_free(RuntimeWorkers *workers);
// Ends the decoder if it has had no work for a while.
void runtime_workers_tidy(RuntimeWorkers *workers);

typedef enum { DETECTED_NONE, DETECTED_INTERPRETER, DETECTION_FAILED } Detection;

// Has each runtime's detect look at a mapped file. After DETECTION_FAILED, another try may succeed.
Detection runtime_detect(RuntimeWorkers *workers, const struct map_record *map,
			 struct interpreter *found);

// One runtime in one process.
struct RuntimeContext {
	RuntimeWorkers *workers;
	RuntimeId runtime;
	int64_t *avoid_until_ns; // set once the process has made a worker hang
	int64_t start_ns;	 // of its oldest thread
	void (*emit)(void *sink, struct record *record);
	void *sink;
};

// These return NULL on failure, and otherwise at least one byte. fd is lent, or -1.
GBytes *runtime_fetch(const RuntimeContext *context, Bytes request, int fd);
GBytes *runtime_decode(const RuntimeContext *context, Bytes request, Bytes fetched);
// Returns the ids of the thread's user, as text, or NULL. Caller frees that and closes memory.
char *runtime_open_memory(const RuntimeContext *context, uint32_t tid, int *memory);
// As outer_tid().
uint32_t runtime_outer_tid(const RuntimeContext *context, uint32_t tid, uint32_t inner);
// Adds a decoded_record to the stream.
void runtime_emit(const RuntimeContext *context, int type, uint64_t key, Bytes decoded);

G_GNUC_NORETURN void runtime_helper_main(void);
G_GNUC_NORETURN void runtime_decoder_main(void);
