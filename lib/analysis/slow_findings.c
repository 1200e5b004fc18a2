#include "analysis/slow_findings.h"

#include "analysis/rank_causes.h"

#include <string.h>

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

// Each finding gets the slow runs that have samples in it.
static void add_runs(Ranking *ranking, const GArray *slow_runs, const uint32_t *sample_runs)
{
	g_autoptr(GHashTable) pairs = idmap_new(NULL);

	for (guint i = 0; i < ranking->tree->profile->samples->len; i++) {
		const Finding *finding = ranking_finding_of(ranking, i);
		if (finding)
			g_hash_table_add(pairs, ID((uint64_t)finding->rank << 32 | sample_runs[i]));
	}
	array_each(Finding, finding, ranking->findings) {
		finding->slow_runs = array_new(SlowRun);
		array_each(const SlowRun, run, slow_runs)
			if (g_hash_table_contains(pairs,
						  ID((uint64_t)finding->rank << 32 | run->index)))
				g_array_append_vals(finding->slow_runs, run, 1);
	}
}

// A few samples of different calls can look like one long call, and then no path stands out.
static bool is_all_noise(const Ranking *ranking)
{
	array_each(const Finding, finding, ranking->findings)
		if (finding->cost > finding_error(finding))
			return false;
	return true;
}

Ranking *rank_slow_runs(const Tree *tree, const Query *query, size_t limit, SlowSearch *search)
{
	g_autofree bool *wanted = query->function ? find_function(tree, query->function) : NULL;

	*search = (SlowSearch){ SLOW_NO_SUCH_FUNCTION };
	if (query->function && !wanted)
		return ranking_new(tree);
	g_autoptr(GArray) slow_runs = slow_find(tree, wanted, &search->unsure_count);
	search->paused_count = slow_drop_pauses(tree, slow_runs);
	if (!slow_runs->len) {
		search->outcome = search->unsure_count || search->paused_count ? SLOW_ALL_LEFT_OUT :
				  slow_can_judge(tree, wanted)		       ? SLOW_ALL_USUAL :
										 SLOW_TOO_FEW_RUNS;
		return ranking_new(tree);
	}
	g_autofree uint32_t *sample_runs = g_new0(uint32_t, tree->profile->samples->len);
	search->tree = slow_tree(tree, slow_runs, query->idle, sample_runs);
	g_autoptr(Ranking) ranking = rank_by_cause(search->tree, query, limit);
	add_runs(ranking, slow_runs, sample_runs);
	search->outcome = !wanted && is_all_noise(ranking) ? SLOW_WITHIN_NOISE : SLOW_RANKED;
	return search->outcome == SLOW_RANKED ? g_steal_pointer(&ranking) : ranking_new(tree);
}
