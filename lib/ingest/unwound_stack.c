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
static void for_references(const Part *part, void (*visit)(const RawFrame *frame))
{
	const Binary *held = NULL;

	for (const RawFrame *frame = part->frames; frame < part->frames + part->count; frame++) {
		if (frame->binary != held || frame->function || frame->file)
			visit(frame);
		held = frame->binary;
	}
}

void part_unref(Part *part)
{
	if (!part || --part->users)
		return;
	for_references(part, raw_frame_release);
	g_free(part);
}

static guint part_hash(const void *part)
{
	return ((const Part *)part)->hash;
}

static gboolean part_equal(const void *left, const void *right)
{
	const Part *a = left, *b = right;
	return a->count == b->count && !memcmp(a->frames, b->frames, a->count * sizeof(RawFrame));
}

void parts_init(Parts *parts)
{
	parts->known = g_hash_table_new_full(part_hash, part_equal, (GDestroyNotify)part_unref,
					     NULL);
}

void parts_clear(Parts *parts)
{
	g_hash_table_unref(parts->known);
	g_free(parts->draft.frames);
}

void parts_forget(Parts *parts)
{
	g_hash_table_remove_all(parts->known);
	parts->known_frames = 0;
}

static uint32_t hash_frames(const Part *part)
{
	uint64_t hash = 0;

	for (const RawFrame *frame = part->frames; frame < part->frames + part->count; frame++)
		hash = (hash + (frame->address ^ (uintptr_t)frame->function) + frame->line) *
		       0x9e3779b97f4a7c15;
	return hash >> 32;
}

static Part *keep_draft(Parts *parts)
{
	size_t bytes = parts->draft.count * sizeof(RawFrame);
	Part *part = g_malloc(sizeof(Part) + bytes);

	*part = parts->draft;
	part->users = 1;
	part->frames = memcpy(part + 1, parts->draft.frames, bytes);
	for_references(part, raw_frame_hold);
	if (parts->known_frames >= MAX_KNOWN_FRAMES)
		parts_forget(parts);
	parts->known_frames += part->count;
	g_hash_table_add(parts->known, part);
	return part;
}

Part *parts_finish(Parts *parts)
{
	if (!parts->draft.count)
		return NULL;
	parts->draft.hash = hash_frames(&parts->draft);
	Part *part = g_hash_table_lookup(parts->known, &parts->draft) ?: keep_draft(parts);
	parts->draft.count = 0;
	return part_ref(part);
}

Part *part_of_marker(Parts *parts, const char *marker)
{
	parts_add_marker(parts, marker);
	return parts_finish(parts);
}

Marks *marks_new(size_t count)
{
	Marks *marks = g_malloc(sizeof(Marks) + count * sizeof(Mark));

	*marks = (Marks){ 1, count };
	return marks;
}

void marks_unref(Marks *marks)
{
	if (marks && !--marks->users)
		g_free(marks);
}

UnwoundStack *unwound_new(const __u64 *kernel, size_t depth)
{
	// Not calloc, which takes a lock each time.
	UnwoundStack *unwound = g_malloc(sizeof(UnwoundStack) + depth * sizeof(uint64_t));

	*unwound = (UnwoundStack){ .kernel_depth = depth };
	memcpy(unwound->kernel, kernel, depth * sizeof(uint64_t));
	return unwound;
}

UnwoundStack *unwound_of_marker(Parts *parts, const char *marker, uint32_t flags)
{
	return g_memdup2(&(UnwoundStack){ .user = part_of_marker(parts, marker), .flags = flags },
			 sizeof(UnwoundStack));
}

void unwound_free(UnwoundStack *unwound)
{
	part_unref(unwound->user);
	marks_unref(unwound->marks);
	g_free(unwound);
}
