#include "ingest/trail.h"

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

void trail_clear(Trail *trail)
{
	replace(&trail->last, NULL);
	for (Site *site = trail->sites; site < trail->sites + TRAIL_SITES; site++) {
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

// A watermark above the outermost frame is from another stack, such as a goroutine's, and says
// nothing about this one.
static guint first_below(const Marks *marks, uint64_t watermark)
{
	const Mark *all = marks->at;

	for (guint caller = 0; watermark <= all[0].sp && caller + 1 < marks->count; caller++)
		if (all[caller].sp <= watermark)
			return caller + 1;
	return G_MAXUINT;
}

static Site *find_site(Trail *trail, uint64_t pc, uint64_t sp)
{
	for (Site *site = trail->sites; site < trail->sites + TRAIL_SITES; site++)
		if (site->marks && leaf_of(site->marks)->sp == sp && leaf_of(site->marks)->pc == pc)
			return site;
	return NULL;
}

static Site *find_waited_site(Trail *trail, const Trace *trace)
{
	return find_site(trail, trace->watermark.wait_pc, trace->watermark.wait_sp & ~WAIT_SP_IDLE);
}

// The watermark alone misses a handler whose frame is smaller than those of the wait before it. But
// a wait that got no stack is known by its place from one that did.
static guint first_unlike_site(Trail *trail, const Trace *trace)
{
	const Site *site = find_waited_site(trail, trace);

	if (!site || site->is_ambiguous || site->marks->at[0].sp != trace->marks->at[0].sp)
		return G_MAXUINT;
	return MAX(first_other(trace->marks, site->marks),
		   first_other(trace->marks, site->other ?: site->marks));
}

// The watermark reports the idle place or the highest, so the lowest other one is forgotten first.
static uint64_t worth_of(const Trail *trail, const Site *site)
{
	uint64_t sp = site->marks ? leaf_of(site->marks)->sp : 0;

	return sp && sp == trail->idle_sp ? sp | WAIT_SP_IDLE : sp;
}

static void learn_site(Trail *trail, Marks *marks)
{
	Site *site = find_site(trail, leaf_of(marks)->pc, leaf_of(marks)->sp),
	     *lowest = trail->sites;

	if (site) {
		if (first_other(marks, site->marks) == G_MAXUINT)
			return;
		if (!site->other)
			replace(&site->other, marks);
		site->is_ambiguous |= first_other(marks, site->other) != G_MAXUINT;
		return;
	}
	for (site = trail->sites; site < trail->sites + TRAIL_SITES; site++)
		if (worth_of(trail, site) < worth_of(trail, lowest))
			lowest = site;
	replace(&lowest->marks, marks);
	replace(&lowest->other, NULL);
	lowest->is_ambiguous = false;
}

size_t trail_add(Trail *trail, const Trace *trace, bool has_blocked)
{
	Marks *marks = trace->marks;
	guint first = G_MAXUINT;

	if (!marks)
		return 0;
	if (trace->watermark.wait_sp & WAIT_SP_IDLE)
		trail->idle_sp = trace->watermark.wait_sp & ~WAIT_SP_IDLE;
	if (has_blocked)
		learn_site(trail, marks);
	if (trail->last) {
		first = first_other(marks, trail->last);
		first = MIN(first, first_below(marks, trace->watermark.sp));
		first = MIN(first, first_unlike_site(trail, trace));
	}
	replace(&trail->last, marks);
	return first < marks->count ? marks->at[first].index : 0;
}

bool trail_misses_wait(Trail *trail, const Trace *trace)
{
	return trace->marks && trace->watermark.wait_sp && !find_waited_site(trail, trace);
}
