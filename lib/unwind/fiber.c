#include "unwind/fiber.h"

// A walk may go on for a few frames beyond the start, on what it finds there.
#define MAX_STRAY_FRAMES 4
// The usual limit of a thread's own stack.
#define OWN_STACK_BYTES (8 << 20)
// A cut stack shows a return address within this much.
#define SEARCH_BYTES 4096

static bool is_hand_made(const Snapshot *snapshot, uint64_t sp)
{
	return snapshot->own_top && snapshot->own_top - sp > OWN_STACK_BYTES &&
	       !snapshot->resume_pc && sp - snapshot->alternate_base >= snapshot->alternate_size;
}

// A page that was swapped out is copied as zeroes.
static bool page_was_read(const Snapshot *snapshot, uint64_t address)
{
	uint64_t page = address & -(uint64_t)PAGE_BYTES, word;

	for (uint64_t at = 0; at < PAGE_BYTES; at += 8)
		if (snapshot_word(snapshot, page + at, &word) && word)
			return true;
	return false;
}

static bool has_no_callers(const Snapshot *snapshot, const RuleSource *source, uint64_t sp)
{
	if (!is_hand_made(snapshot, sp) || !page_was_read(snapshot, sp - 8))
		return false;
	for (uint64_t at = 0, word; at < SEARCH_BYTES; at += 8) {
		if (!snapshot_word(snapshot, sp + at, &word))
			return !snapshot->is_capped;
		word &= ADDRESS_MASK;
		if (source->is_code(source->context, word - 1) &&
		    source->landing(source->context, word) == LANDING_AFTER_CALL)
			return false;
	}
	return true;
}

bool fiber_is_whole(const Snapshot *snapshot, const RuleSource *source, DeadEnd *walk)
{
	size_t first = walk->count > walk->first_call + MAX_STRAY_FRAMES ?
			       walk->count - MAX_STRAY_FRAMES :
			       walk->first_call;

	for (size_t i = first; i < walk->count; i++) {
		Landing landing = source->landing(source->context, walk->pcs[i] + 1);
		if (landing == LANDING_AFTER_CALL)
			continue;
		walk->count = i;
		// A wrong rule can come upon a pointer to a function, but hardly to one that ends.
		return landing == LANDING_NO_RETURN ||
		       has_no_callers(snapshot, source, walk->sps[i]);
	}
	// A trampoline without tables may have called the fiber's function.
	uint64_t sp = walk->lacks_rule && walk->count > 1 ? walk->sps[walk->count - 1] :
							    walk->end_sp;
	return sp && has_no_callers(snapshot, source, sp);
}
