// Workers that read the memory of interpreters and virtual machines, and the daemon's side of them.
// Following a runtime's pointers is parsing, so a reader is in the sandbox, and is handed the
// process's memory as a read-only file. It could keep that, so each serves one user alone. For one
// thread only.
#pragma once
#include "base/worker.h"
#include "runtime/runtime_workers.h"

#define READER_ROLE "reader"

// Each but the first starts with the number of a subject that the first has given.
typedef enum {
	// (number, a struct interpreter) and its memory -> no bytes. Without the file, forgets it.
	READER_OPEN,
	// a struct stack -> a struct heap_stack
	READER_WALK,
	// each struct heap_frame -> for each, a 32-bit size and what describe has packed
	READER_DESCRIBE,
	// an event -> each struct made_frame
	READER_READ_FRAMES,
	// a stack pointer -> a HeldLock
	READER_FIND_LOCK,
	// no bytes -> a TaskLook
	READER_LOOK_AT_TASKS,
	READER_OPS,
} ReaderOp;

typedef struct Readers Readers;

Readers *readers_new(RuntimeWorkers *workers);
void readers_free(Readers *readers);
// Lets go of the processes that have not been asked about lately, and of readers without any.
void readers_tidy(Readers *readers);

// Whose memory to read.
typedef struct {
	const struct identity *who;
	uint32_t pid; // who's, or its parent's
	const struct interpreter *interpreter;
	int64_t *avoid_until_ns;
} ReadFrom;

// NULL on failure. The answer may be from a subverted worker.
GBytes *readers_ask(Readers *readers, const ReadFrom *from, ReaderOp op, Bytes request);

G_GNUC_NORETURN void reader_main(void);
