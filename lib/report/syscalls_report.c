#include "report/parts.h"

#include "analysis/owner.h"

#define MAX_CALLERS 3
// Counts are shown only if they cover this much of what was captured.
#define MIN_COVERAGE 0.9

typedef struct {
	uint32_t name;
	uint64_t count, errors, total_ns, max_ns;
	Histogram histogram;
	uint64_t sampled_ns, idle_ns;
	uint64_t edge_ns; // in waits that cross an edge of the window
	uint64_t shown_ns;
	GHashTable *callers, *hidden_callers; // ID(node) to weight
} Row;

static void clear_row(void *row)
{
	g_hash_table_unref(((Row *)row)->callers);
	g_hash_table_unref(((Row *)row)->hidden_callers);
}

static Row *row_of(GArray *rows, GHashTable *index, uint32_t name)
{
	if (!idmap_get(index, name)) {
		g_array_append_vals(rows,
				    &(Row){ .name = name,
					    .callers = idmap_new(NULL),
					    .hidden_callers = idmap_new(NULL) },
				    1);
		idmap_add(index, name, rows->len);
	}
	return &g_array_index(rows, Row, idmap_get(index, name) - 1);
}

static void add_counts(Row *row, const CallCounts *counts)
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
static bool is_unfinished(const Row *row)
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
static uint64_t shown_ns(const Row *row, bool show_idle)
{
	if (row->idle_ns && !show_idle)
		return row->sampled_ns - row->idle_ns;
	return row->count && !is_unfinished(row) ? row->total_ns : row->sampled_ns;
}

static void add_samples(const Tree *tree, bool show_idle, GArray *rows, GHashTable *index)
{
	g_autofree bool *own = find_own_code(tree);
	const GArray *samples = tree->profile->samples;

	for (guint i = 0; i < samples->len; i++) {
		const Sample *sample = &g_array_index(samples, Sample, i);
		if (!sample->syscall)
			continue;
		Row *row = row_of(rows, index, sample->syscall);
		uint64_t weight = sample->kind <= SAMPLE_BLOCKED ? sample->weight : 0;
		row->sampled_ns += weight;
		row->edge_ns += edge_ns(sample, tree->profile->window);
		row->idle_ns += sample->flags & SAMPLE_IDLE ? weight : 0;
		uint32_t caller = calling_node(tree, own, tree->sample_nodes[i]);
		bool is_hidden = sample->flags & SAMPLE_IDLE && !show_idle;
		if (caller)
			idmap_add(is_hidden ? row->hidden_callers : row->callers, caller, weight);
	}
	array_each(Row, row, rows)
		row->shown_ns = shown_ns(row, show_idle);
}

static uint64_t percentile(const Row *row, double share)
{
	return histogram_percentile(&row->histogram, share, row->max_ns);
}

static json_t *histogram_json(const Row *row)
{
	json_t *histogram = json_array();

	for (int i = 0; i < LATENCY_BUCKETS; i++)
		if (row->histogram.counts[i])
			json_array_append_new(histogram,
					      json_pack("{so so so}", "from_ns",
							json_count(bucket_start(i)), "to_ns",
							i + 1 < LATENCY_BUCKETS ?
								json_count(bucket_start(i + 1)) :
								json_null(),
							"count",
							json_count(row->histogram.counts[i])));
	return histogram;
}

static json_t *caller_json(const Tree *tree, uint32_t node, uint64_t weight)
{
	g_autoptr(GArray) path = array_new(uint32_t);
	const Dict *dict = tree->profile->dict;
	json_t *frames = json_array();

	tree_path(tree, node, path);
	for (guint i = 0; i < path->len; i++) {
		const uint32_t *at = &g_array_index(path, uint32_t, i);
		json_array_append_new(frames,
				      json_frame(dict, i + 1 < path->len ?
							       tree_node(tree, at[1])->call_frame :
							       tree_node(tree, *at)->frame));
	}
	return json_pack("{ss so so}", "process", dict_string(dict, tree_node(tree, node)->process),
			 "sampled_ns", json_count(weight), "frames", frames);
}

static json_t *row_json(const Tree *tree, const Row *row, bool counted)
{
	GHashTable *weights = g_hash_table_size(row->callers) ? row->callers : row->hidden_callers;
	g_autoptr(GList) nodes = idmap_by_value(weights);
	json_t *callers = json_array();
	bool timed = counted && row->count;

	for (GList *at = nodes; at && json_array_size(callers) < MAX_CALLERS; at = at->next)
		json_array_append_new(callers,
				      caller_json(tree, GPOINTER_TO_UINT(at->data),
						  idmap_get(weights, GPOINTER_TO_SIZE(at->data))));
	return json_pack("{ss so sb so so so so so so so so so so}", "name",
			 dict_string(tree->profile->dict, row->name), "shown_ns",
			 json_count(row->shown_ns), "unfinished", counted && is_unfinished(row),
			 "count", counted ? json_count(row->count) : json_null(), "errors",
			 counted ? json_count(row->errors) : json_null(), "total_ns",
			 json_count(timed ? row->total_ns : row->sampled_ns), "p50_ns",
			 timed ? json_count(percentile(row, 0.5)) : json_null(), "p99_ns",
			 timed ? json_count(percentile(row, 0.99)) : json_null(), "max_ns",
			 timed ? json_count(row->max_ns) : json_null(), "sampled_ns",
			 json_count(row->sampled_ns), "idle_ns", json_count(row->idle_ns),
			 "histogram", counted ? histogram_json(row) : json_null(), "callers",
			 callers);
}

static int by_time(const void *left, const void *right)
{
	const Row *a = left, *b = right;
	return COMPARE(b->shown_ns, a->shown_ns)       ?:
		       COMPARE(b->idle_ns, a->idle_ns) ?:
							 COMPARE(b->count, a->count);
}

static bool check_coverage(Profile *profile)
{
	int64_t captured = span_length(profile->window) - spans_length(profile->gaps);
	int64_t counted = spans_length(profile->counted);
	bool enough = counted && (double)counted >= MIN_COVERAGE * (double)captured;

	if (captured && !enough)
		profile_note(
			profile,
			"Calls were not being counted throughout this window, so the times are from samples. Ask a daemon with --seconds N, or run it with --count-syscalls.");
	else if (ABS(captured - counted) > captured / 50)
		profile_note(profile, "Counts are kept by the second; these cover %s.",
			     text_duration(counted).s);
	return enough;
}

static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Tree) tree = tree_new(profile, METRIC_SYSCALL, true);
	g_autoptr(GHashTable) index = idmap_new(NULL);
	g_autoptr(GArray) rows = array_new(Row);
	bool counted = check_coverage(profile);
	json_t *syscalls = json_array();

	g_array_set_clear_func(rows, clear_row);
	if (counted)
		array_each(const Calls, calls, profile->calls)
			add_counts(row_of(rows, index, calls->name), &calls->counts);
	add_samples(tree, query->idle, rows, index);
	g_array_sort(rows, by_time);
	for (size_t i = 0; i < MIN(rows->len, limit); i++)
		json_array_append_new(syscalls,
				      row_json(tree, &g_array_index(rows, Row, i), counted));
	json_object_set_new(report, "counted_ns",
			    counted ? json_count(spans_length(profile->counted)) : json_null());
	json_object_set_new(report, "idle", json_boolean(query->idle));
	json_object_set_new(report, "syscalls", syscalls);
	json_object_set_new(report, "omitted", json_count(rows->len - json_array_size(syscalls)));
}

static Short count_or_dash(const json_t *row, const char *key)
{
	return field_is_set(row, key) ? text_count(field_number(row, key)) : (Short){ "-" };
}

static Short duration_or_dash(const json_t *row, const char *key)
{
	return field_is_set(row, key) ? text_duration(field_number(row, key)) : (Short){ "-" };
}

static void print_row(Page *page, const json_t *row)
{
	const json_t *frames = json_object_get(json_array_get(json_object_get(row, "callers"), 0),
					       "frames");

	page_text(page, INK_PLAIN, field_text(row, "name"), 18);
	page_pad(page, 18);
	page_printf(page, INK_PLAIN, " %9s %7s %8s%s %8s %8s %8s", count_or_dash(row, "count").s,
		    count_or_dash(row, "errors").s, duration_or_dash(row, "shown_ns").s,
		    field_is_set(row, "unfinished") ? "+" : " ",
		    field_number(row, "idle_ns") ? duration_or_dash(row, "idle_ns").s : "-",
		    duration_or_dash(row, "p50_ns").s, duration_or_dash(row, "p99_ns").s);
	if (json_array_size(frames)) {
		page_printf(page, INK_PLAIN, "  ");
		page_frame(page, INK_PLAIN, json_array_get(frames, json_array_size(frames) - 1),
			   page_room(page));
	}
	page_printf(page, INK_PLAIN, "\n");
}

static void print(Page *page, const json_t *report)
{
	const json_t *rows = json_object_get(report, "syscalls");
	bool any_idle = false, any_unfinished = false;

	if (!json_array_size(rows))
		return;
	page_printf(page, INK_DIM, "%-18s %9s %7s %8s  %8s %8s %8s  MOSTLY FROM\n", "SYSCALL",
		    "CALLS", "ERRORS", "TIME", "IDLE", "P50", "P99");
	json_each(row, rows) {
		print_row(page, row);
		any_idle |= field_number(row, "idle_ns") > 0;
		any_unfinished |= field_is_set(row, "unfinished");
	}
	if (any_idle)
		page_printf(page, INK_DIM, "IDLE is waiting for work; TIME %s.\n",
			    field_is_set(report, "idle") ? "includes it" : "leaves it out");
	if (any_unfinished)
		page_printf(
			page, INK_DIM,
			"+ includes calls that cross the window's edge, which are not counted\n");
	page_omitted(page, report, "syscalls");
}

const Report report_syscalls = {
	"syscalls",
	"syscall counts, errors and latency, and the code that calls",
	FOR_SYSCALLS,
	2000,
	25,
	METRIC_SYSCALL,
	true,
	.build = build,
	.print = print,
};
