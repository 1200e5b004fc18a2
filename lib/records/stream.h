// The records that user space merges into the stream from BPF.
#pragma once
#include "abi/records.h"
#include "elf/binary.h"
#include "model/profile.h"

enum {
	RECORD_MAP = RECORD_FIRST_USER, // struct map_record
	RECORD_CLEAR,			// struct process_record: all mappings are gone
	RECORD_MAPS_LOST,		// struct record
	RECORD_CGROUP,			// struct cgroup_record
	RECORD_CALLS,			// struct calls_record
	RECORD_SWEPT,			// struct swept_record: follows a sweep's last thread
	RECORD_CODE_OBJECT,		// struct decoded_record, by code_object_key()
	RECORD_CODE_RANGES,		// struct decoded_record, by pid
	RECORD_TASKS,			// struct tasks_record, in tasks.h
};

// Set on a swept event if the thread resumed before its stack could be read from outside. The
// end of its wait is then on its way, with the stack.
#define EVENT_RESUMED (1u << 29)
// Set on events of an interpreter whose frames we cannot read.
#define EVENT_UNKNOWN_RUNTIME (1u << 30)
// And on those of one whose frames we can, whether or not they came with it.
#define EVENT_INTERPRETED (1u << 28)

// A struct made_frames follows the bytes of its stack, in place of a struct heap_stack.
#define EVENT_MADE_FRAMES (1u << 27)

// A frame of code that was made at run time, as its runtime has read it off the stack's copy. Some
// are left from earlier calls, so one counts only if the unwinder comes to it.
struct made_frame {
	struct heap_frame code; // has no name if that is 0
	uint64_t pc, sp;	// or 0, and then it is known by caller_sp
	uint64_t caller_sp;	// or 0 if it is known by the first two, and left as any other frame
	uint64_t return_at;	// with both: an address, or below REG_COUNT a register
	uint64_t fp_at;		// 0 if the frame pointer is still in its register
	// A native function on arm64 keeps its return address anywhere in its frame, so its
	// caller's sp can be higher than this says. Whether the last three then move with it.
	uint64_t is_sized;
};

#define MAX_MADE_FRAMES 4096

struct made_frames {
	uint32_t count;
	uint16_t runtime;
	uint16_t is_partial;	    // there may be others
	struct made_frame frames[]; // by their places on the stack, the lowest first
};

struct map_record {
	struct record head;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint64_t device, inode, generation;
	Binary *binary; // a reference; NULL for anonymous memory
	char path[];
};

struct process_record {
	struct record head;
	uint32_t pid;
	uint32_t argv_bytes;
	// If the mappings that follow were read from /proc: its program's path, then its arguments.
	char text[];
};

struct cgroup_record {
	struct record head;
	uint64_t id;
	// Its path, then the container's name, image, pod and namespace; each ends with a NUL.
	char text[];
};

struct calls_record {
	struct record head;
	Span span;
	struct syscall_key key;
	CallCounts counts;
};

struct swept_record {
	struct record head;
	int64_t start_ns; // the totals that it read are all from this time or later
	Span counted;	  // when syscalls were counted since the sweep before
	uint64_t lost[LOSS_COUNT];
	uint64_t period_ns;
	bool ends_chunk;
	bool is_warm_up; // that chunk only fills caches
	bool failed;	 // not every thread was visited
};

// What a sandboxed worker has made of a runtime's bytes. Its reader checks it.
struct decoded_record {
	struct record head;
	uint64_t key, bytes;
	uint8_t data[];
};

// A zeroed record with extra bytes after it. Free with record_free().
void *record_new(int type, int64_t time_ns, size_t size, size_t extra);
#define RECORD_NEW(name, type, time_ns, extra) \
	((struct name *)record_new(type, time_ns, sizeof(struct name), extra))
void record_free(struct record *record);
// Copies an event out of a ring, without the room that its stack leaves unused.
struct event *event_take(const struct event *event);

static inline bool record_is_event(const struct record *record)
{
	return record->type < RECORD_FIRST_USER;
}

static inline const struct stack *event_stack(const struct event *event)
{
	return event->flags & EVENT_STACK ? (const struct stack *)(event + 1) : NULL;
}

static inline const struct heap_stack *event_heap_stack(const struct event *event)
{
	const char *end = (const char *)event + event->head.size;
	return event->flags & EVENT_HEAP_STACK ? (const struct heap_stack *)end - 1 : NULL;
}

// As far as it is in use.
static inline size_t heap_stack_bytes(const struct heap_stack *stack)
{
	return (const char *)&stack->frames[MIN(stack->count, HEAP_FRAMES)] - (const char *)stack;
}

// Of an event that has a stack and has been taken out of its ring: where the stack's bytes end.
static inline size_t event_stack_end(const struct event *event)
{
	const struct region *regions = ((const struct stack *)(event + 1))->regions;
	return sizeof(*event) + sizeof(struct stack) + regions[0].bytes + regions[1].bytes;
}

static inline const struct made_frames *event_made_frames(const struct event *event)
{
	return event->flags & EVENT_MADE_FRAMES ?
		       (const void *)((const char *)event + event_stack_end(event)) :
		       NULL;
}
