#include "ingest/stack_history.h"

static const FramePosition *leaf_of(const FramePositions *positions)
{
	return &positions->at[positions->count - 1];
}

static void replace(FramePositions **held, FramePositions *positions)
{
	FramePositions *old = *held;

	*held = positions ? positions_ref(positions) : NULL;
	positions_unref(old);
}

void stack_history_clear(StackHistory *history)
{
	replace(&history->last, NULL);
	for (BlockedAt *site = history->sites; site < history->sites + WAIT_SITES; site++) {
		replace(&site->positions, NULL);
		replace(&site->other, NULL);
	}
}

// The first frame that has another return address or frame address in the two, or G_MAXUINT. A
// frame's address is its caller's stack pointer.
static guint first_other(const FramePositions *left, const FramePositions *right)
{
	const FramePosition *a = left->at, *b = right->at;

	for (guint caller = 0; a != b && caller + 1 < MIN(left->count, right->count); caller++)
		if (a[caller].pc != b[caller].pc || a[caller].sp != b[caller].sp)
			return caller + 1;
	return G_MAXUINT;
}

// A watermark above the outermost frame is from another stack, such as a task's, and says
// nothing about this one.
static guint first_below(const FramePositions *positions, uint64_t watermark)
{
	const FramePosition *all = positions->at;

	for (guint caller = 0; watermark <= all[0].sp && caller + 1 < positions->count; caller++)
		if (all[caller].sp <= watermark)
			return caller + 1;
	return G_MAXUINT;
}

static BlockedAt *find_site(StackHistory *history, uint64_t pc, uint64_t sp)
{
	for (BlockedAt *site = history->sites; site < history->sites + WAIT_SITES; site++)
		if (site->positions && leaf_of(site->positions)->sp == sp &&
		    leaf_of(site->positions)->pc == pc)
			return site;
	return NULL;
}

static BlockedAt *find_waited_site(StackHistory *history, const UnwoundStack *unwound)
{
	return find_site(history, unwound->watermark.wait_pc,
			 unwound->watermark.wait_sp & ~WAIT_SP_IDLE);
}

// The watermark alone misses a handler whose frame is smaller than those of the wait before it. But
// a wait that got no stack is known by its place from one that did.
static guint first_unlike_site(StackHistory *history, const UnwoundStack *unwound)
{
	const BlockedAt *site = find_waited_site(history, unwound);

	if (!site || site->is_ambiguous ||
	    site->positions->at[0].sp != unwound->positions->at[0].sp)
		return G_MAXUINT;
	return MAX(first_other(unwound->positions, site->positions),
		   first_other(unwound->positions, site->other ?: site->positions));
}

// The watermark reports the idle place or the highest, so the lowest other one is forgotten first.
static uint64_t worth_of(const StackHistory *history, const BlockedAt *site)
{
	uint64_t sp = site->positions ? leaf_of(site->positions)->sp : 0;

	return sp && sp == history->idle_sp ? sp | WAIT_SP_IDLE : sp;
}

static void learn_site(StackHistory *history, FramePositions *positions)
{
	BlockedAt *site = find_site(history, leaf_of(positions)->pc, leaf_of(positions)->sp),
		  *lowest = history->sites;

	if (site) {
		if (first_other(positions, site->positions) == G_MAXUINT)
			return;
		if (!site->other)
			replace(&site->other, positions);
		site->is_ambiguous |= first_other(positions, site->other) != G_MAXUINT;
		return;
	}
	for (site = history->sites; site < history->sites + WAIT_SITES; site++)
		if (worth_of(history, site) < worth_of(history, lowest))
			lowest = site;
	replace(&lowest->positions, positions);
	replace(&lowest->other, NULL);
	lowest->is_ambiguous = false;
}

size_t stack_history_add(StackHistory *history, const UnwoundStack *unwound, bool has_blocked)
{
	FramePositions *positions = unwound->positions;
	guint first = G_MAXUINT;

	if (!positions)
		return 0;
	if (unwound->watermark.wait_sp & WAIT_SP_IDLE)
		history->idle_sp = unwound->watermark.wait_sp & ~WAIT_SP_IDLE;
	if (has_blocked)
		learn_site(history, positions);
	if (history->last) {
		first = first_other(positions, history->last);
		first = MIN(first, first_below(positions, unwound->watermark.sp));
		first = MIN(first, first_unlike_site(history, unwound));
	}
	replace(&history->last, positions);
	return first < positions->count ? positions->at[first].index : 0;
}

bool stack_history_misses_wait(StackHistory *history, const UnwoundStack *unwound)
{
	return unwound->positions && unwound->watermark.wait_sp &&
	       !find_waited_site(history, unwound);
}
