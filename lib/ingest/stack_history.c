#include "ingest/stack_history.h"

static const Mark *leaf_of(const Marks *marks)
{
	return &marks->at[marks->count - 1];
}

static void replace(Marks **held, Marks *marks)
{
	Marks *old = *held;

	*held = marks ? marks_ref(marks) : NULL;
	marks_unref(old);
}

void stack_history_clear(StackHistory *history)
{
	replace(&history->last, NULL);
	for (Site *site = history->sites; site < history->sites + WAIT_SITES; site++) {
		replace(&site->marks, NULL);
		replace(&site->other, NULL);
	}
}

// The first frame that has another return address or frame address in the two, or G_MAXUINT. A
// frame's address is its caller's stack pointer.
static guint first_other(const Marks *left, const Marks *right)
{
	const Mark *a = left->at, *b = right->at;

	for (guint caller = 0; a != b && caller + 1 < MIN(left->count, right->count); caller++)
		if (a[caller].pc != b[caller].pc || a[caller].sp != b[caller].sp)
			return caller + 1;
	return G_MAXUINT;
}

// A watermark above the outermost frame is from another stack, such as a task's, and says
// nothing about this one.
static guint first_below(const Marks *marks, uint64_t watermark)
{
	const Mark *all = marks->at;

	for (guint caller = 0; watermark <= all[0].sp && caller + 1 < marks->count; caller++)
		if (all[caller].sp <= watermark)
			return caller + 1;
	return G_MAXUINT;
}

static Site *find_site(StackHistory *history, uint64_t pc, uint64_t sp)
{
	for (Site *site = history->sites; site < history->sites + WAIT_SITES; site++)
		if (site->marks && leaf_of(site->marks)->sp == sp && leaf_of(site->marks)->pc == pc)
			return site;
	return NULL;
}

static Site *find_waited_site(StackHistory *history, const UnwoundStack *unwound)
{
	return find_site(history, unwound->watermark.wait_pc,
			 unwound->watermark.wait_sp & ~WAIT_SP_IDLE);
}

// The watermark alone misses a handler whose frame is smaller than those of the wait before it. But
// a wait that got no stack is known by its place from one that did.
static guint first_unlike_site(StackHistory *history, const UnwoundStack *unwound)
{
	const Site *site = find_waited_site(history, unwound);

	if (!site || site->is_ambiguous || site->marks->at[0].sp != unwound->marks->at[0].sp)
		return G_MAXUINT;
	return MAX(first_other(unwound->marks, site->marks),
		   first_other(unwound->marks, site->other ?: site->marks));
}

// The watermark reports the idle place or the highest, so the lowest other one is forgotten first.
static uint64_t worth_of(const StackHistory *history, const Site *site)
{
	uint64_t sp = site->marks ? leaf_of(site->marks)->sp : 0;

	return sp && sp == history->idle_sp ? sp | WAIT_SP_IDLE : sp;
}

static void learn_site(StackHistory *history, Marks *marks)
{
	Site *site = find_site(history, leaf_of(marks)->pc, leaf_of(marks)->sp),
	     *lowest = history->sites;

	if (site) {
		if (first_other(marks, site->marks) == G_MAXUINT)
			return;
		if (!site->other)
			replace(&site->other, marks);
		site->is_ambiguous |= first_other(marks, site->other) != G_MAXUINT;
		return;
	}
	for (site = history->sites; site < history->sites + WAIT_SITES; site++)
		if (worth_of(history, site) < worth_of(history, lowest))
			lowest = site;
	replace(&lowest->marks, marks);
	replace(&lowest->other, NULL);
	lowest->is_ambiguous = false;
}

size_t stack_history_add(StackHistory *history, const UnwoundStack *unwound, bool has_blocked)
{
	Marks *marks = unwound->marks;
	guint first = G_MAXUINT;

	if (!marks)
		return 0;
	if (unwound->watermark.wait_sp & WAIT_SP_IDLE)
		history->idle_sp = unwound->watermark.wait_sp & ~WAIT_SP_IDLE;
	if (has_blocked)
		learn_site(history, marks);
	if (history->last) {
		first = first_other(marks, history->last);
		first = MIN(first, first_below(marks, unwound->watermark.sp));
		first = MIN(first, first_unlike_site(history, unwound));
	}
	replace(&history->last, marks);
	return first < marks->count ? marks->at[first].index : 0;
}

bool stack_history_misses_wait(StackHistory *history, const UnwoundStack *unwound)
{
	return unwound->marks && unwound->watermark.wait_sp && !find_waited_site(history, unwound);
}
