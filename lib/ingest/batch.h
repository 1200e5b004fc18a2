// A chunk whose stacks are unwound but not yet named. It holds no stack bytes.
#pragma once
#include "object/binary.h"
#include "profile/profile.h"

typedef enum {
	RAW_FILE = 1,  // address is an offset in binary
	RAW_ANONYMOUS, // code that a JIT made
	RAW_UNMAPPED,
	RAW_KERNEL,
	RAW_MARKER, // address is a static string
	RAW_NAMED,  // by its JIT: function is its name
	RAW_SCRIPT, // likewise, but run by the native frame before it; address is its first line
} RawKind;

typedef struct {
	uint64_t address;
	Binary *binary;
	uint32_t kind;
	uint32_t line;
	char *function, *file; // GRefStrings
} RawFrame;

// A native frame's place. If a caller's is unchanged, its callee may still be the same call.
typedef struct {
	uint64_t pc, sp;
	uint64_t index; // in Trace.user
} Mark;

// A stack, outermost first, that can outlive a batch. It holds references to its binaries and
// strings.
typedef struct {
	GArray *user, *kernel; // RawFrame
	uint32_t flags;	       // SAMPLE_INCOMPLETE, SAMPLE_SOFTIRQ and SAMPLE_JOIN
	GArray *marks;	       // outermost first; empty unless the stack is whole
	struct watermark watermark;
	uint64_t object; // the first argument of its syscall
	bool from_hook;	 // the kernel's part ends in our own frames
} Trace;

Trace *trace_new(void);
void trace_free(Trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)
void trace_add(GArray *part, RawFrame frame);
void trace_add_marker(Trace *trace, const char *marker);

typedef struct {
	uint32_t user, kernel; // in Batch.stacks
	uint32_t from_hook, in_softirq;
} RawStack;

// The kernel's key for the place where a sample waited.
typedef struct {
	uint64_t site;
	uint32_t sample;
	bool was_idle; // as the kernel side knew it
} WaitSite;

typedef struct {
	Profile *profile; // until it is named, stacks are indexes into wholes, and kept one into
			  // stacks
	Intern frames;	  // RawFrame, each with its references
	Intern stacks;	  // Stack
	Intern wholes;	  // RawStack

	bool is_warm_up; // to be named, but not stored
	GArray *sites;	 // WaitSite
} Batch;

Batch *batch_new(void);
void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

// Returns what a sample's stack is to be.
uint32_t batch_add_trace(Batch *batch, const Trace *trace);
// Returns what its kept is to be, if so many of that whole stack's user frames go on.
uint32_t batch_prefix(const Batch *batch, uint32_t whole, const Trace *trace, size_t frames);
