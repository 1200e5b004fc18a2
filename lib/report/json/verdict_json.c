// The line that `rank` and `stuck` open with.
#include "report/json/builders.h"
#include "report/json/wait_words.h"

static void append_doing(GString *line, const json_t *waiting_on, const json_t *where,
			 const char *process)
{
	append_waiting(line, waiting_on);
	if (place_matters(waiting_on, culprit_frame(where)))
		append_place(g_string_append(line, " in "), culprit_frame(where), process);
}

void verdict_append_held(GString *line, const char *process, const json_t *waiting_on,
			 const json_t *victim)
{
	const json_t *chain = json_object_get(victim, "chain");
	const json_t *end = json_array_get(chain, json_array_size(chain) - 1);

	// Which of the collector's functions runs is of no help.
	if (!end || !strcmp(field_text(waiting_on, "kind"), "garbage collection")) {
		g_string_append_printf(line, "%s ", process);
		return append_doing(line, waiting_on, victim, process);
	}
	if (chain_ends_in(victim, "cycle")) {
		g_string_append_printf(line, "%s is in a deadlock in ", process);
		return append_place(line, culprit_frame(victim), process);
	}
	if (field_number(end, "pid") == field_number(victim, "pid") && field_is_set(end, "task"))
		g_string_append_printf(line, "%s waits while one of its tasks ", process);
	else if (field_number(end, "pid") == field_number(victim, "pid"))
		g_string_append_printf(line, "%s waits while its thread %d ", process,
				       (int)field_number(end, "tid"));
	else
		g_string_append_printf(line, "%s waits while %s %d ", process,
				       field_text(end, "process"), (int)field_number(end, "pid"));
	if (chain_ends_in(victim, "unseen"))
		return (void)g_string_append(line, "has no thread working on it");
	append_doing(line, json_object_get(end, "waiting_on"), end, field_text(end, "process"));
}

bool verdict_append_quiet(GString *line, const Profile *profile, const BlindSpots *spots,
			  bool has_unclear, const char *state)
{
	g_autoptr(GPtrArray) doubts = g_ptr_array_new_with_free_func(g_free);

	if (has_unclear)
		g_ptr_array_add(doubts, g_strdup("some waits are unclear"));
	if (spots->task_process)
		g_ptr_array_add(doubts,
				g_strdup_printf("dwell cannot see what the tasks of %s wait for",
						dict_string(profile->dict, spots->task_process)));
	if (spots->has_losses)
		g_ptr_array_add(doubts, g_strdup("samples were lost"));
	if (spots->has_gaps)
		g_ptr_array_add(doubts, g_strdup("part of the time was not captured"));
	g_string_append_printf(line, doubts->len ? "No thread was seen %s" : "Nothing is %s",
			       state);
	for (guint i = 0; i < doubts->len; i++)
		g_string_append_printf(line, i ? ", and %s" : ", but %s", (char *)doubts->pdata[i]);
	return !doubts->len;
}

static void append_costliest(GString *line, const char *lead, const json_t *path)
{
	append_place(g_string_append(line, lead), culprit_frame(path), field_text(path, "process"));
	g_string_append_printf(line, " in %s", field_text(path, "process"));
}

static void append_notable(GString *line, const Ranking *ranking, const Finding *finding)
{
	g_autoptr(json_t) path = finding_json(ranking, finding);
	const json_t *waiting_on = json_object_get(path, "waiting_on");

	g_string_append(line, json_is_null(waiting_on) ? "Busy: " : "Held up: ");
	verdict_append_held(line, field_text(path, "process"), waiting_on, path);
}

// Returns whether it is an all-clear.
static bool append_verdict(GString *line, const json_t *report, const Query *query,
			   const RankResult *result)
{
	const Ranking *ranking = result->ranking;
	const Profile *profile = result->tree->profile;
	const json_t *first = json_array_get(json_object_get(report, "paths"), 0);
	bool is_plain = !query->slow && !query->baseline && !query->estimate && !query->idle &&
			query->metric == METRIC_WALL && !profile_is_imported(profile);
	const Finding *notable = findings_first_notable(ranking->tree, ranking->findings) ?:
					 findings_first_notable(ranking->tree, ranking->omitted);

	if (!profile->samples->len && !profile->accounts->len) {
		g_string_append(line, "There is no data to tell");
	} else if (query->waiting_on && !profile->samples->len) {
		g_string_append_printf(line, NO_SUCH_WAIT, query->waiting_on);
	} else if (is_plain && notable) {
		append_notable(line, ranking, notable);
	} else if (is_plain || (query->slow && !first && result->slow.outcome == SLOW_ALL_USUAL)) {
		BlindSpots spots = blind_spots_find(profile);
		return verdict_append_quiet(line, profile, &spots,
					    findings_first_notable(ranking->tree, ranking->unclear),
					    is_plain ? "held up" : "unusually slow");
	} else if (first) {
		append_costliest(line,
				 query->slow	 ? "Unusually slow runs spent most in " :
				 query->baseline ? "What grew most is " :
						   "What costs most is ",
				 first);
	} else {
		g_string_append(line, query->slow ? "dwell cannot tell whether any run was slow" :
				      query->baseline ? "No path was seen to cost more" :
							"There is nothing to rank");
	}
	return false;
}

void rank_add_verdict(json_t *report, const Query *query, const RankResult *result)
{
	g_autoptr(GString) line = g_string_new(NULL);
	bool is_all_clear = append_verdict(line, report, query, result);

	json_object_set_new(report, "verdict", json_string(g_string_append_c(line, '.')->str));
	json_object_set_new(report, "all_clear", json_boolean(is_all_clear));
}
