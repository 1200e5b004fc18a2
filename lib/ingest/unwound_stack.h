// A stack that is unwound but not yet named.
#pragma once
#include "abi/records.h"
#include "elf/binary.h"
#include "ingest/wait_target.h"
#include "unwind/unwind.h"

typedef enum {
	RAW_FILE = 1,  // address is an offset in binary
	RAW_ANONYMOUS, // code that was made at run time
	RAW_UNMAPPED,
	RAW_MARKER, // address is a static string
	RAW_NAMED,  // by its runtime: function is its name
	RAW_SCRIPT, // likewise, but run by the native frame before it; address is its first line
} RawKind;

typedef struct {
	uint64_t address;
	Binary *binary;
	uint16_t kind, language;
	uint32_t line;
	char *function, *file; // GRefStrings
} RawFrame;

// Takes or gives up references to its binary and strings.
void raw_frame_hold(const RawFrame *frame);
void raw_frame_release(const RawFrame *frame);

// A stack's user frames, outermost first. Most stacks come again and again, so unwound stacks
// share these. For one thread only.
typedef struct {
	uint32_t users, count;
	uint32_t hash;
	uint32_t stack; // what the batch of this number knows it as
	uint64_t batch;
	RawFrame *frames;
} UserStack;

static inline UserStack *user_stack_ref(UserStack *user)
{
	user->users++;
	return user;
}

void user_stack_unref(UserStack *user);

// Puts user stacks together, and knows the recent ones.
typedef struct {
	UserStack draft; // its frames borrow their references
	size_t room;
	GHashTable *known;
	size_t known_frames;
	// Too large for a stack that is sampled.
	uint64_t pcs[MAX_USER_FRAMES], sps[MAX_USER_FRAMES];
	bool in_loop[MAX_USER_FRAMES]; // of an interpreter
	UnwindKey key;
} StackBuilder;

// builder must be zeroes.
void stack_builder_init(StackBuilder *builder);
void stack_builder_clear(StackBuilder *builder);
// Lets go of their binaries, so that those can be closed.
void stack_builder_forget(StackBuilder *builder);
// Returns a reference to the frames added since the last call.
UserStack *stack_builder_finish(StackBuilder *builder);
UserStack *user_stack_of_marker(StackBuilder *builder, const char *marker);

// Returns the new frame, whose other fields are the caller's to set. Filled in elsewhere and then
// copied, it would stall the processor.
static inline RawFrame *stack_builder_add(StackBuilder *builder, RawKind kind, uint64_t address)
{
	UserStack *draft = &builder->draft;

	if (draft->count == builder->room)
		draft->frames = g_renew(RawFrame, draft->frames, builder->room += 256);
	RawFrame *frame = &draft->frames[draft->count++];
	*frame = (RawFrame){ .address = address, .kind = kind };
	return frame;
}

static inline void stack_builder_add_marker(StackBuilder *builder, const char *marker)
{
	stack_builder_add(builder, RAW_MARKER, (uintptr_t)marker);
}

// A native frame's place. If a caller's is unchanged, its callee may still be the same call.
typedef struct {
	uint64_t pc, sp;
	uint64_t index; // in UnwoundStack.user
} FramePosition;

// Outermost first. For one thread only.
typedef struct {
	uint32_t users, count;
	FramePosition at[];
} FramePositions;

// With room for so many, which are the caller's to set.
FramePositions *positions_new(size_t count);
void positions_unref(FramePositions *positions);

static inline FramePositions *positions_ref(FramePositions *positions)
{
	positions->users++;
	return positions;
}

// Can outlive a batch.
typedef struct {
	UserStack *user;	   // NULL for none
	uint32_t flags;		   // those of a Sample that its stack and registers decide
	FramePositions *positions; // NULL unless the stack is whole
	struct watermark watermark;
	WaitTarget *target; // NULL unless that is known
	uint64_t object;    // the first argument of its syscall
	uint64_t task_id;
	bool from_hook; // the kernel's part ends in our own frames
	uint32_t kernel_depth;
	uint64_t kernel[]; // leaf first
} UnwoundStack;

UnwoundStack *unwound_new(const __u64 *kernel, size_t depth);
UnwoundStack *unwound_of_marker(StackBuilder *builder, const char *marker, uint32_t flags);
void unwound_free(UnwoundStack *unwound);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UnwoundStack, unwound_free)
