#include "analysis/syscalls.h"

#include "analysis/own_nodes.h"

// Counts are shown only if they cover this much of what was captured.
#define MIN_COVERAGE 0.9

static void clear_row(void *row)
{
	g_hash_table_unref(((SyscallRow *)row)->callers);
	g_hash_table_unref(((SyscallRow *)row)->hidden_callers);
}

static SyscallRow *row_of(GArray *rows, GHashTable *index, uint32_t name)
{
	if (!idmap_get(index, name)) {
		g_array_append_vals(rows,
				    &(SyscallRow){ .name = name,
						   .callers = idmap_new(NULL),
						   .hidden_callers = idmap_new(NULL) },
				    1);
		idmap_add(index, name, rows->len);
	}
	return &g_array_index(rows, SyscallRow, idmap_get(index, name) - 1);
}

static void add_counts(SyscallRow *row, const CallCounts *counts)
{
	row->count += counts->count;
	row->errors += counts->errors;
	row->total_ns += counts->total_ns;
	row->max_ns = MAX(row->max_ns, counts->max_ns);
	for (int i = 0; i < LATENCY_BUCKETS; i++)
		row->histogram.counts[i] += counts->buckets[i];
}

// The deepest node of the program's own code, or else the deepest outside the kernel.
static uint32_t calling_node(const Tree *tree, const bool *own, uint32_t leaf)
{
	uint32_t user = 0;

	for (uint32_t at = leaf; tree_node(tree, at)->depth > 1; at = tree_node(tree, at)->parent) {
		if (own[at])
			return at;
		if (!user && !(tree_frame(tree, at)->flags & FRAME_KERNEL))
			user = at;
	}
	return user;
}

// Only calls that began and returned within the window are counted, and a stuck one does neither.
static bool is_unfinished(const SyscallRow *row)
{
	uint64_t uncounted_ns = row->sampled_ns - MIN(row->sampled_ns, row->total_ns);

	return uncounted_ns > row->total_ns / 10 && 2 * row->edge_ns > uncounted_ns;
}

// An open wait's last part stands for its earlier ones.
static uint64_t edge_ns(const Sample *sample, Span window)
{
	if (!(sample->flags & SAMPLE_SPAN))
		return 0;
	if (sample->time_ns - (int64_t)sample->waited_ns <= window.start_ns)
		return sample->weight;
	return sample_end(sample) >= window.end_ns ? sample->waited_ns + sample->weight : 0;
}

// The counts cannot tell an idle call from another, so only samples can leave those out.
static uint64_t shown_ns(const SyscallRow *row, bool show_idle)
{
	if (row->idle_ns && !show_idle)
		return row->sampled_ns - row->idle_ns;
	return row->count && !row->is_unfinished ? row->total_ns : row->sampled_ns;
}

static void add_samples(const Tree *tree, bool show_idle, GArray *rows, GHashTable *index)
{
	g_autofree bool *own = find_own_code(tree);
	const GArray *samples = tree->profile->samples;

	for (guint i = 0; i < samples->len; i++) {
		const Sample *sample = &g_array_index(samples, Sample, i);
		if (!sample->syscall)
			continue;
		SyscallRow *row = row_of(rows, index, sample->syscall);
		uint64_t weight = sample->kind <= SAMPLE_BLOCKED ? sample->weight : 0;
		row->sampled_ns += weight;
		row->edge_ns += edge_ns(sample, tree->profile->window);
		row->idle_ns += sample->flags & SAMPLE_IDLE ? weight : 0;
		uint32_t caller = calling_node(tree, own, tree->sample_nodes[i]);
		bool is_hidden = sample->flags & SAMPLE_IDLE && !show_idle;
		if (caller)
			idmap_add(is_hidden ? row->hidden_callers : row->callers, caller, weight);
	}
}

static int by_time(const void *left, const void *right)
{
	const SyscallRow *a = left, *b = right;
	return COMPARE(b->shown_ns, a->shown_ns)       ?:
		       COMPARE(b->idle_ns, a->idle_ns) ?:
							 COMPARE(b->count, a->count);
}

Syscalls *syscalls_new(const Profile *profile, bool show_idle)
{
	g_autoptr(GHashTable) index = idmap_new(NULL);
	Syscalls all = { tree_new(profile, METRIC_SYSCALL, true), array_new(SyscallRow),
			 span_length(profile->window) - spans_length(profile->gaps),
			 spans_length(profile->counted) };

	all.has_counts = all.counted_ns &&
			 (double)all.counted_ns >= MIN_COVERAGE * (double)all.captured_ns;
	g_array_set_clear_func(all.rows, clear_row);
	if (all.has_counts)
		array_each(const Calls, calls, profile->calls)
			add_counts(row_of(all.rows, index, calls->name), &calls->counts);
	add_samples(all.tree, show_idle, all.rows, index);
	array_each(SyscallRow, row, all.rows) {
		row->is_unfinished = all.has_counts && is_unfinished(row);
		row->shown_ns = shown_ns(row, show_idle);
	}
	g_array_sort(all.rows, by_time);
	return g_memdup2(&all, sizeof(all));
}

void syscalls_free(Syscalls *syscalls)
{
	g_array_unref(syscalls->rows);
	tree_free(syscalls->tree);
	g_free(syscalls);
}
