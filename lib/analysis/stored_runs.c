#include "analysis/stored_runs.h"

typedef struct {
	uint64_t thread_id;
	uint32_t node;
	StoredRun stored;
} Part;

static int by_place_and_time(const void *left, const void *right)
{
	const Part *a = left, *b = right;

	return COMPARE(a->thread_id, b->thread_id) ?:
		       COMPARE(a->node, b->node)   ?:
		       COMPARE(a->stored.run.start_ns, b->stored.run.start_ns);
}

static bool continues(const Part *earlier, const Part *later)
{
	return earlier->thread_id == later->thread_id && earlier->node == later->node &&
	       earlier->stored.run.flags & RUN_AT_END && later->stored.run.flags & RUN_AT_START &&
	       earlier->stored.span.end_ns == later->stored.span.start_ns;
}

static void prepend(Run *later, const Run *earlier)
{
	for (int estimate = 0; estimate < ESTIMATES; estimate++)
		later->ns[estimate] += later->start_ns - earlier->start_ns;
	later->start_ns = earlier->start_ns;
	later->flags = (later->flags & ~RUN_AT_START) |
		       (earlier->flags & (RUN_AT_START | RUN_IDLE));
}

void stored_runs_each(const Tree *tree, RunVisitor visit, void *context)
{
	const Profile *profile = tree->profile;
	g_autoptr(GArray) parts = array_new(Part);

	for (guint i = 0; i < profile->runs->len; i++) {
		const StoredRun *stored = &g_array_index(profile->runs, StoredRun, i);
		Part part = { dict_thread(profile->dict, stored->run.thread)->id,
			      tree->run_nodes[i], *stored };
		if (stored->run.flags & (RUN_AT_START | RUN_AT_END))
			g_array_append_val(parts, part);
		else
			visit(context, part.node, &stored->run);
	}
	g_array_sort(parts, by_place_and_time);
	for (guint i = 0; i < parts->len; i++) {
		Part *part = &g_array_index(parts, Part, i);
		if (i + 1 < parts->len && continues(part, part + 1))
			prepend(&part[1].stored.run, &part->stored.run);
		else
			visit(context, part->node, &part->stored.run);
	}
}
