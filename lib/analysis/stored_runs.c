#include "analysis/stored_runs.h"

typedef struct {
	uint64_t thread_id;
	uint32_t node;
	StoredRun stored;
} Part;

struct RunJoiner {
	const Tree *tree;
	RunVisitor visit;
	void *context;
	GArray *parts;
	Span detail; // from the end of the last rollup to the first gap after that
};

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
	if (earlier->ns[CONSERVATIVE] > later->ns[CONSERVATIVE])
		later->flags = (later->flags & ~RUN_MAY_BE_MANY) |
			       (earlier->flags & RUN_MAY_BE_MANY);
	for (int estimate = 0; estimate < ESTIMATES; estimate++)
		later->ns[estimate] += later->start_ns - earlier->start_ns;
	later->start_ns = earlier->start_ns;
	later->flags = (later->flags & ~RUN_AT_START) |
		       (earlier->flags & (RUN_AT_START | RUN_IDLE | RUN_MAY_BE_JOINED));
}

RunJoiner *run_joiner_new(const Tree *tree, RunVisitor visit, void *context)
{
	RunJoiner joiner = { tree, visit, context, array_new(Part), { 0, INT64_MAX } };

	array_each(const StoredRun, stored, tree->profile->runs)
		joiner.detail.start_ns = MAX(joiner.detail.start_ns, stored->span.end_ns);
	array_each(const Span, gap, tree->profile->gaps)
		if (gap->start_ns >= joiner.detail.start_ns)
			joiner.detail.end_ns = MIN(joiner.detail.end_ns, gap->start_ns);
	return g_memdup2(&joiner, sizeof(joiner));
}

static void hold(RunJoiner *joiner, uint32_t node, StoredRun stored)
{
	Part part = { dict_thread(joiner->tree->profile->dict, stored.run.thread)->id, node,
		      stored };
	g_array_append_val(joiner->parts, part);
}

void run_joiner_add(void *context, uint32_t node, const Run *run)
{
	RunJoiner *joiner = context;

	if (run->flags & RUN_AT_START && run->start_ns < joiner->detail.end_ns)
		hold(joiner, node, (StoredRun){ *run, { joiner->detail.start_ns } });
	else
		joiner->visit(joiner->context, node, run);
}

void run_joiner_finish(RunJoiner *joiner)
{
	const Tree *tree = joiner->tree;
	g_autoptr(GArray) parts = joiner->parts;

	for (guint i = 0; i < tree->profile->runs->len; i++) {
		const StoredRun *stored = &g_array_index(tree->profile->runs, StoredRun, i);
		if (stored->run.flags & (RUN_AT_START | RUN_AT_END))
			hold(joiner, tree->run_nodes[i], *stored);
		else
			joiner->visit(joiner->context, tree->run_nodes[i], &stored->run);
	}
	g_array_sort(parts, by_place_and_time);
	for (guint i = 0; i < parts->len; i++) {
		Part *part = &g_array_index(parts, Part, i);
		if (i + 1 < parts->len && continues(part, part + 1))
			prepend(&part[1].stored.run, &part->stored.run);
		else
			joiner->visit(joiner->context, part->node, &part->stored.run);
	}
	g_free(joiner);
}
