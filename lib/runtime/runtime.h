// All that dwell knows of a language's runtime, as one table of operations. Each runtime is a
// folder here that defines a Runtime, and a line in RUNTIMES. Every operation is optional.
#pragma once
#include "elf/code_table.h"
#include "model/language.h"
#include "records/tasks.h"
#include "runtime/language_traits.h"
#include "unwind/unwind.h"

// Where several could answer, the first is asked first.
#define RUNTIMES(X)                         \
	X(RUNTIME_GO, go_runtime)           \
	X(RUNTIME_CPYTHON, cpython_runtime) \
	X(RUNTIME_HOTSPOT, hotspot_runtime) \
	X(RUNTIME_V8, v8_runtime)           \
	X(RUNTIME_RUBY, ruby_runtime)       \
	X(RUNTIME_PHP, php_runtime)         \
	X(RUNTIME_JIT, jit_runtime)

typedef struct RuntimeContext RuntimeContext; // runtime_workers.h
typedef struct RuleQuery RuleQuery;	      // rule_query.h

// A process whose memory a reader may look at, with remote_read().
typedef struct {
	struct interpreter interpreter;
	void *state; // what open has returned
} Subject;

// A lock of the runtime's own. holder is as the process numbers its threads, or 0.
typedef struct {
	uint64_t address, holder;
} HeldLock;

// What a quick look at a task says. id and mark are 0 if it is gone, and mark if it is not parked.
typedef struct {
	uint64_t id;   // tells it from a later one with its handle
	uint64_t mark; // changes when it runs
} TaskGlance;

typedef struct {
	Language language; // of the frames that it names

	// For a compiled language with tables of its own. In a sandboxed worker.
	OpenCodeTable *open_table;

	// For one that has a reader. False if the file does not hold it. Otherwise
	// sets its walker in bpf/runtimes, that walker's layout, and the root as the file's own
	// address; for an unknown version, none of them. In a sandboxed worker, so nothing that it
	// sets is trusted.
	bool (*detect)(const Image *image, struct interpreter *found);
	// What one of its frames is called when the code object could not be read.
	const char *unnamed_frame;

	// These run in a reader; see memory_readers.h. open and close are for state of its own.
	void *(*open)(const struct interpreter *interpreter);
	void (*close)(void *state);
	// Packs the frame's function with code_object_pack(), and then those that are inlined
	// there. False if the code is gone.
	bool (*describe)(Subject *subject, const struct heap_frame *frame, GByteArray *packed);
	// For one whose frames are on the native stack: appends each struct made_frame. What
	// describe packs then holds for that place alone.
	void (*read_frames)(Subject *subject, const struct event *event, const Snapshot *snapshot,
			    GArray *frames);
	// Its code keeps other things in the frame pointer, so only a made_frame leads out of it.
	bool lacks_frame_pointers;
	// The lock that the sleeping thread with that stack pointer waits for, or zeroes.
	HeldLock (*find_lock)(Subject *subject, uint64_t sp);

	// For one that parks tasks; task_sampler.h calls these. The first appends the handles
	// (uint64_t) of all, the newest last if it can tell, and is false if there can be none.
	bool (*list_tasks)(Subject *subject, GArray *handles);
	TaskGlance (*glance_at_task)(Subject *subject, uint64_t handle);
	// Fills in what it knows of the task that was glanced at last, and appends each struct
	// heap_frame. awaited is a handle. False if the stack makes no sense.
	bool (*read_task)(Subject *subject, struct parked_task *task, GArray *frames);

	// For one that announces its code in files. matches goes by a mapping's record alone.
	bool (*matches)(const struct map_record *map);
	// State of its own for each process, which tracker.c owns; one with attach needs all four.
	// attach sees each mapping that matches, at first with NULL, and returns the state.
	void *(*attach)(void *state, const struct map_record *map);
	void *(*fork)(const void *state);
	void (*detach)(void *state);
	// Before each event that has a stack: emits the records that name its frames.
	void (*update)(void *state, const RuntimeContext *context, const struct event *event);
	// Those come in two steps. fetch is privileged, and only copies from a file. decode parses
	// the copy, in a sandboxed worker. Each leaves its output empty on failure. request is what
	// update has passed.
	void (*fetch)(const void *request, int fd, GByteArray *fetched);
	void (*decode)(const void *request, Bytes fetched, GByteArray *decoded);

	// How to leave the frame with that pc and sp, in code that was made at run time. NULL if it
	// cannot tell. Runs for each such frame of each sample, in the daemon.
	const Rule *(*rule)(RuleQuery *query, uint64_t pc, uint64_t sp);

	// For reports, from the folder's classify.c.
	const LanguageTraits *traits;
	const RuntimeNotes *notes;
} Runtime;

#define RUNTIME_ID(id, definition) id,
typedef enum { RUNTIMES(RUNTIME_ID) RUNTIME_COUNT } RuntimeId;

#define RUNTIME_DECLARATION(id, definition) extern const Runtime definition;
RUNTIMES(RUNTIME_DECLARATION)

extern const Runtime *const runtimes[RUNTIME_COUNT];

// Each gives the first answer that any runtime has.
OpenCodeTable runtimes_open_table;
// Borrowed until the next call with that query.
const Rule *runtimes_find_rule(RuleQuery *query, uint64_t pc, uint64_t sp);
