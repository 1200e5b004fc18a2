#include "ingest/unwound_stack.h"

#include <string.h>

// About 2 MB.
#define MAX_KNOWN_FRAMES 50000

void raw_frame_hold(const RawFrame *frame)
{
	if (frame->binary)
		binary_ref(frame->binary);
	if (frame->function)
		g_ref_string_acquire(frame->function);
	if (frame->file)
		g_ref_string_acquire(frame->file);
}

void raw_frame_release(const RawFrame *frame)
{
	if (frame->binary)
		binary_unref(frame->binary);
	if (frame->function)
		g_ref_string_release(frame->function);
	if (frame->file)
		g_ref_string_release(frame->file);
}

// Neighbours are mostly in one file, and then share a reference.
static void for_references(const UserStack *user, void (*visit)(const RawFrame *frame))
{
	const Binary *held = NULL;

	for (const RawFrame *frame = user->frames; frame < user->frames + user->count; frame++) {
		if (frame->binary != held || frame->function || frame->file)
			visit(frame);
		held = frame->binary;
	}
}

void user_stack_unref(UserStack *user)
{
	if (!user || --user->users)
		return;
	for_references(user, raw_frame_release);
	g_free(user);
}

static guint user_stack_hash(const void *user)
{
	return ((const UserStack *)user)->hash;
}

static gboolean user_stack_equal(const void *left, const void *right)
{
	const UserStack *a = left, *b = right;
	return a->count == b->count && !memcmp(a->frames, b->frames, a->count * sizeof(RawFrame));
}

void stack_builder_init(StackBuilder *builder)
{
	builder->known = g_hash_table_new_full(user_stack_hash, user_stack_equal,
					       (GDestroyNotify)user_stack_unref, NULL);
}

void stack_builder_clear(StackBuilder *builder)
{
	g_hash_table_unref(builder->known);
	g_free(builder->draft.frames);
}

void stack_builder_forget(StackBuilder *builder)
{
	g_hash_table_remove_all(builder->known);
	builder->known_frames = 0;
}

static uint32_t hash_frames(const UserStack *user)
{
	uint64_t hash = 0;

	for (const RawFrame *frame = user->frames; frame < user->frames + user->count; frame++)
		hash = (hash + (frame->address ^ (uintptr_t)frame->function) + frame->line) *
		       0x9e3779b97f4a7c15;
	return hash >> 32;
}

static UserStack *keep_draft(StackBuilder *builder)
{
	size_t bytes = builder->draft.count * sizeof(RawFrame);
	UserStack *user = g_malloc(sizeof(UserStack) + bytes);

	*user = builder->draft;
	user->users = 1;
	user->frames = memcpy(user + 1, builder->draft.frames, bytes);
	for_references(user, raw_frame_hold);
	if (builder->known_frames >= MAX_KNOWN_FRAMES)
		stack_builder_forget(builder);
	builder->known_frames += user->count;
	g_hash_table_add(builder->known, user);
	return user;
}

UserStack *stack_builder_finish(StackBuilder *builder)
{
	if (!builder->draft.count)
		return NULL;
	builder->draft.hash = hash_frames(&builder->draft);
	UserStack *user = g_hash_table_lookup(builder->known, &builder->draft) ?:
										 keep_draft(builder);
	builder->draft.count = 0;
	return user_stack_ref(user);
}

UserStack *user_stack_of_marker(StackBuilder *builder, const char *marker)
{
	stack_builder_add_marker(builder, marker);
	return stack_builder_finish(builder);
}

FramePositions *positions_new(size_t count)
{
	FramePositions *positions =
		g_malloc(sizeof(FramePositions) + count * sizeof(FramePosition));

	*positions = (FramePositions){ 1, count };
	return positions;
}

void positions_unref(FramePositions *positions)
{
	if (positions && !--positions->users)
		g_free(positions);
}

UnwoundStack *unwound_new(const __u64 *kernel, size_t depth)
{
	// Not calloc, which takes a lock each time.
	UnwoundStack *unwound = g_malloc(sizeof(UnwoundStack) + depth * sizeof(uint64_t));

	*unwound = (UnwoundStack){ .kernel_depth = depth };
	if (depth)
		memcpy(unwound->kernel, kernel, depth * sizeof(uint64_t));
	return unwound;
}

UnwoundStack *unwound_of_marker(StackBuilder *builder, const char *marker, uint32_t flags)
{
	return g_memdup2(&(UnwoundStack){ .user = user_stack_of_marker(builder, marker),
					  .flags = flags },
			 sizeof(UnwoundStack));
}

void unwound_free(UnwoundStack *unwound)
{
	user_stack_unref(unwound->user);
	positions_unref(unwound->positions);
	g_free(unwound->target);
	g_free(unwound);
}
