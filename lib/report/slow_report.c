#include "report/slow_report.h"

#include "analysis/slow.h"

#include <string.h>

#define MAX_LISTED_RUNS 20

// As people type it: the whole name, or failing that any part of one. NULL if none has it.
static bool *find_function(const Tree *tree, const char *name)
{
	for (int partly = 0; partly < 2; partly++) {
		g_autofree bool *wanted = g_new0(bool, tree->nodes->len);
		bool any = false;
		for (guint i = 1; i < tree->nodes->len; i++) {
			const char *function = dict_string(tree->profile->dict,
							   tree_frame(tree, i)->function);
			any |= wanted[i] = partly ? !!strstr(function, name) :
						    !strcmp(function, name);
		}
		if (any)
			return g_steal_pointer(&wanted);
	}
	return NULL;
}

static json_t *run_json(const Tree *tree, const SlowRun *slow)
{
	const Dict *dict = tree->profile->dict;
	const Thread *thread = dict_thread(dict, slow->run.thread);

	return json_pack("{ss so so ss so so sb so so sb}", "function",
			 dict_string(dict, tree_frame(tree, slow->node)->function), "pid",
			 json_id(thread->pid), "tid", json_id(thread->tid), "thread",
			 dict_string(dict, thread->labels[LABEL_THREAD]), "start",
			 json_instant(slow->run.start_ns), "ns", json_estimates(slow->run.ns),
			 "cut", !!(slow->run.flags & RUN_CUT), "usual_runs",
			 json_count(slow->usual_runs), "usual_ns", json_count(slow->usual_ns),
			 "among_steps", slow->among_steps);
}

// Each finding lists the slow runs that have samples in it, longest first.
static void list_runs(json_t *paths, const Tree *tree, const GArray *slow_runs,
		      const uint32_t *ranks, const uint32_t *sample_runs)
{
	g_autoptr(GHashTable) shared = idmap_new(NULL);

	for (guint i = 0; i < tree->profile->samples->len; i++)
		if (tree->sample_costs[i])
			g_hash_table_add(shared, ID((uint64_t)ranks[tree->sample_nodes[i]] << 32 |
						    sample_runs[i]));
	for (uint64_t rank = 1; rank <= json_array_size(paths); rank++) {
		json_t *runs = json_array();
		size_t count = 0;
		for (guint i = 0; i < slow_runs->len; i++)
			if (g_hash_table_contains(shared, ID(rank << 32 | i)) &&
			    count++ < MAX_LISTED_RUNS)
				json_array_append_new(
					runs,
					run_json(tree, &g_array_index(slow_runs, SlowRun, i)));
		json_object_update_new(json_array_get(paths, rank - 1),
				       json_pack("{so so}", "slow_runs", runs, "slow_run_count",
						 json_count(count)));
	}
}

// A few samples of different calls can look like one long call, and then no path stands out.
static void drop_noise(json_t *paths, Profile *profile, size_t *count)
{
	json_each(path, paths)
		if (field_number(path, "cost") > field_number(path, "error"))
			return;
	json_array_clear(paths);
	*count = 0;
	profile_note(
		profile,
		"What the longest runs did is within sampling noise. To see it, name a function with --function.");
}

static void note_none_found(const Tree *tree, const bool *wanted, Profile *profile)
{
	if (slow_can_judge(tree, wanted))
		profile_note(profile, "No run took much longer than is usual for its function.%s",
			     wanted ? "" : " For stalls under 50 ms, name one with --function.");
	else
		profile_note(
			profile,
			"Too few runs were seen to tell slow ones from usual ones. `dwell rank` shows what cost most, and `dwell stuck` what has not returned.");
}

// Notes what it leaves out.
static GArray *find_runs(const Tree *tree, const bool *wanted, Profile *profile)
{
	size_t unsure;
	GArray *slow_runs = slow_find(tree, wanted, &unsure);
	size_t paused = slow_drop_pauses(tree, slow_runs);

	if (unsure)
		profile_note(
			profile,
			"%zu long run%s left out as perhaps many short calls: the thread kept waiting at a place that no stack had shown yet. `dwell zoom` times each call.",
			unsure, unsure == 1 ? " is" : "s are");
	if (paused)
		profile_note(
			profile,
			"%zu long run%s left out, since few samples fell in that time: the machine itself may have been paused, or a rollup has dropped them.",
			paused, paused == 1 ? " is" : "s are");
	if (!unsure && !paused && !slow_runs->len)
		note_none_found(tree, wanted, profile);
	return slow_runs;
}

json_t *slow_findings_json(const Tree *tree, Profile *profile, const Query *query, size_t limit,
			   size_t *count)
{
	g_autofree bool *wanted = query->function ? find_function(tree, query->function) : NULL;

	*count = 0;
	if (query->function && !wanted) {
		profile_note(profile,
			     "No function like %.200s was seen; `dwell top` lists those that were.",
			     query->function);
		return json_array();
	}
	g_autoptr(GArray) slow_runs = find_runs(tree, wanted, profile);
	if (!slow_runs->len)
		return json_array();
	g_autofree uint32_t *sample_runs = g_new0(uint32_t, profile->samples->len);
	g_autofree uint32_t *ranks = g_new0(uint32_t, tree->nodes->len);
	g_autoptr(Tree) slow = slow_tree(tree, slow_runs, query->idle, sample_runs);
	json_t *paths = findings_json(slow, limit, count, ranks);
	list_runs(paths, slow, slow_runs, ranks, sample_runs);
	if (!wanted)
		drop_noise(paths, profile, count);
	return paths;
}
