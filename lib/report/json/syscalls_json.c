#include "report/json/builders.h"

#include "analysis/syscalls.h"

#define MAX_CALLERS 3

static uint64_t percentile(const SyscallRow *row, double share)
{
	return histogram_percentile(&row->histogram, share, row->max_ns);
}

static json_t *histogram_json(const SyscallRow *row)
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

static json_t *row_json(const Tree *tree, const SyscallRow *row, bool counted)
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
			 json_count(row->shown_ns), "unfinished", row->is_unfinished, "count",
			 json_count_if(counted, row->count), "errors",
			 json_count_if(counted, row->errors), "total_ns",
			 json_count(timed ? row->total_ns : row->sampled_ns), "p50_ns",
			 json_count_if(timed, percentile(row, 0.5)), "p99_ns",
			 json_count_if(timed, percentile(row, 0.99)), "max_ns",
			 json_count_if(timed, row->max_ns), "sampled_ns",
			 json_count(row->sampled_ns), "idle_ns", json_count(row->idle_ns),
			 "histogram", counted ? histogram_json(row) : json_null(), "callers",
			 callers);
}

static void note_coverage(Profile *profile, const Syscalls *all)
{
	if (all->captured_ns && !all->has_counts)
		profile_note(
			profile,
			"Calls were not being counted throughout this window, so the times are from samples. Ask a daemon with --seconds N, or run it with --count-syscalls.");
	else if (ABS(all->captured_ns - all->counted_ns) > all->captured_ns / 50)
		profile_note(profile, "Counts are kept by the second; these cover %s.",
			     text_duration(all->counted_ns).s);
}

void syscalls_build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Syscalls) all = syscalls_new(profile, query->idle);
	json_t *rows = json_array();

	note_coverage(profile, all);
	for (size_t i = 0; i < MIN(all->rows->len, limit); i++)
		json_array_append_new(rows,
				      row_json(all->tree, &g_array_index(all->rows, SyscallRow, i),
					       all->has_counts));
	json_object_set_new(report, "counted_ns", json_count_if(all->has_counts, all->counted_ns));
	json_object_set_new(report, "idle", json_boolean(query->idle));
	json_set_rows(report, "syscalls", rows, all->rows->len);
}
