// The strings, frames, stacks and threads that samples refer to by index. Index 0 is "none".
#pragma once
#include "base/intern.h"
#include "model/language.h"

#include <stdbool.h>

// Longer strings are cut to this many bytes, as by text_bounded().
#define MAX_STRING_BYTES 8192

typedef struct {
	uint32_t path, build_id;
	uint32_t problem;    // why names may be missing
	uint32_t modified_s; // the file's Unix time; 0 if unknown
} Module;

enum {
	FRAME_KERNEL = 1 << 0,
	FRAME_INLINED = 1 << 1, // into the frame before it
	FRAME_UNNAMED = 1 << 2, // function is file+offset
	FRAME_MARKER = 1 << 3,	// not code: a statement about the stack
	FRAME_MANAGED = 1 << 4, // run by an interpreter or made by a JIT
};

#define MARKER_TRUNCATED "[truncated]"
#define MARKER_NO_STACK "[no stack]"
#define MARKER_LOST "[lost]"
#define MARKER_NEW_THREAD "[new thread]"
#define MARKER_TASK "[task]"
#define MARKER_SOFTIRQ "[softirq]"
#define ANONYMOUS_CODE "[anonymous code]"
#define MARKER_QUOTA "[cpu quota]"
#define UNKNOWN_FUNCTION "[unknown]"

typedef struct {
	uint64_t offset; // in the module's file; 0 for the kernel, whose addresses are secret
	uint32_t function, file, line, module;
	uint16_t flags;
	uint16_t language;   // a Language
	uint32_t start_line; // where the function is defined; 0 if unknown
} Frame;

// A stack is its leaf in a tree of callers. A parent's index is below its children's.
typedef struct {
	uint32_t parent, frame;
} Stack;

static inline uint32_t stacks_add(Intern *stacks, uint32_t parent, uint32_t frame)
{
	return intern_add_sized(stacks, &(Stack){ parent, frame }, sizeof(Stack));
}

// For work that goes from callers to callees, once for each. Writes to the start of path (uint32_t)
// the stacks from leaf upwards whose result is still 0, and returns how many those are.
static inline size_t stacks_climb(const Intern *stacks, uint32_t leaf, const uint32_t *results,
				  GArray *path)
{
	size_t count = 0;

	for (uint32_t at = leaf; at && !results[at];
	     at = ((const Stack *)intern_get(stacks, at))->parent, count++)
		*array_slot(path, uint32_t, count) = at;
	return count;
}

typedef enum {
	LABEL_COMM,
	LABEL_THREAD,
	LABEL_USER,
	LABEL_EXE,
	LABEL_UNIT,
	LABEL_CGROUP,
	LABEL_CONTAINER,
	LABEL_CONTAINER_NAME,
	LABEL_IMAGE,
	LABEL_POD,
	LABEL_POD_UID,
	LABEL_NAMESPACE,
	LABEL_WORKLOAD,
	LABEL_HOST,
	LABEL_SERVICE_NAME,
	LABEL_STRINGS, // the ones below are numbers, kept in fields of their own
	LABEL_PID = LABEL_STRINGS,
	LABEL_TID,
	LABEL_COUNT,
} Label;

// NULL-terminated.
extern const char *const label_names[LABEL_COUNT + 1];

enum {
	THREAD_KERNEL = 1 << 0,
	THREAD_ARGV_CUT = 1 << 1,
	THREAD_MERGED = 1 << 2, // in a rollup: many short-lived ones with these labels
};

#define ARGV_SEPARATOR "\x1f"

// A thread while its labels stay the same: after an exec or a rename, id has another entry.
typedef struct {
	uint64_t id, process_id, parent_id;
	int64_t start_ns;
	uint32_t pid, tid;
	uint32_t owner; // the uid that may see it
	uint32_t flags;
	uint32_t argv; // each argument followed by ARGV_SEPARATOR
	uint32_t exec_id;
	uint32_t labels[LABEL_STRINGS];
	uint32_t zero; // in place of padding, so that it can be interned
} Thread;

// Not one of the threads that the kernel runs within a process, such as io_uring's.
static inline bool thread_is_kernels_own(const Thread *thread)
{
	return thread->flags & THREAD_KERNEL && thread->pid == thread->tid;
}

typedef struct {
	GPtrArray *strings;
	GHashTable *string_index;
	GStringChunk *text;
	size_t text_bytes;
	Intern modules, frames, stacks, threads;
	GArray *definitions; // uint32_t for each frame, once classify/namesakes.h has been asked
} Dict;

Dict *dict_new(void);
// Entries are only ever added, so its holders can remember what they learnt of them.
Dict *dict_ref(Dict *dict);
void dict_unref(Dict *dict);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dict, dict_unref)

// Roughly the memory that it takes.
size_t dict_bytes(const Dict *dict);

// Stores text as valid UTF-8. NULL is the empty string.
uint32_t dict_add_string(Dict *dict, const char *text);
// The stack that results when the leaf of parent calls frame.
uint32_t dict_add_call(Dict *dict, uint32_t parent, const Frame *frame);
uint32_t dict_add_marker(Dict *dict, uint32_t parent, const char *marker, uint32_t flags);

// No thread has arguments afterwards, so no copy made through a DictMap holds their text. Only for
// a dictionary that has one holder.
void dict_forget_argv(Dict *dict);

// The keys of a map from strings to costs, the costliest first. Equal ones go by their text, since
// their numbers depend on the source. Caller frees the list.
GList *dict_strings_by_cost(const Dict *dict, GHashTable *costs);

// Strings are borrowed for the dictionary's life, the rest until the next addition.
static inline const char *dict_string(const Dict *dict, uint32_t index)
{
	return dict->strings->pdata[index];
}

static inline const Module *dict_module(const Dict *dict, uint32_t index)
{
	return intern_get(&dict->modules, index);
}

static inline const Frame *dict_frame(const Dict *dict, uint32_t index)
{
	return intern_get(&dict->frames, index);
}

static inline const Stack *dict_stack(const Dict *dict, uint32_t index)
{
	return intern_get(&dict->stacks, index);
}

static inline const Thread *dict_thread(const Dict *dict, uint32_t index)
{
	return intern_get(&dict->threads, index);
}

static inline const char *dict_label(const Dict *dict, uint32_t thread, Label label)
{
	return dict_string(dict, dict_thread(dict, thread)->labels[label]);
}

// Replaces the contents of frames (uint32_t) with the stack's, outermost first.
void dict_stack_frames(const Dict *dict, uint32_t stack, GArray *frames);

// Copies entries from one dictionary to another on demand, each once.
typedef struct DictMap DictMap;

// shift_ns is added to the times of threads.
DictMap *dictmap_new(const Dict *from, Dict *to, int64_t shift_ns);
void dictmap_free(DictMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DictMap, dictmap_free)

// Takes in the entries that its source has gained.
void dictmap_follow(DictMap *map);
// From now on, frames that differ only in their offsets become one.
void dictmap_drop_offsets(DictMap *map);

uint32_t dictmap_string(DictMap *map, uint32_t string);
uint32_t dictmap_frame(DictMap *map, uint32_t frame);
uint32_t dictmap_stack(DictMap *map, uint32_t stack);
uint32_t dictmap_thread(DictMap *map, uint32_t thread);
