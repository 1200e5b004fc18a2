// The entries of a ranking, for rank, diff and explain.
#include "report/json/builders.h"

#include "classify/reasons.h"

#include <string.h>

#define MAX_PARTIES 3
#define MAX_LISTED_RUNS 20
// As JSON, a frame with its figures takes some kilobytes. Later paths count as omitted.
#define MAX_LISTED_FRAMES 100000

static json_t *step_json(const Tree *tree, uint32_t frame, uint64_t cost)
{
	json_t *json = json_frame(tree->profile->dict, frame);

	json_object_set_new(json, "cost", json_count(cost));
	return json;
}

static json_t *path_json(const Tree *tree, const Finding *finding)
{
	json_t *frames = json_array();

	for (guint i = 0; i < finding->path->len; i++) {
		const PathStep *step = &g_array_index(finding->path, PathStep, i);
		json_t *frame = step_json(tree, finding_frame(tree, finding, i), step->cost);
		json_set_node(frame, tree, tree_node(tree, step->node));
		json_array_append_new(frames, frame);
	}
	if (!finding->path->len) {
		json_t *frame = step_json(tree, 0, finding->cost);
		json_object_set_new(frame, "function", json_string(NO_SINGLE_FUNCTION));
		json_set_node(frame, tree, &(Node){ .depth = 2 });
		json_array_append_new(frames, frame);
	}
	return frames;
}

static json_t *callees_json(const Tree *tree, const Finding *finding)
{
	json_t *callees = json_array();

	array_each(const PathStep, step, finding->callees)
		json_array_append_new(callees, step_json(tree, tree_node(tree, step->node)->frame,
							 step->cost));
	return callees;
}

static json_t *waker_json(const Dict *dict, const Party *party)
{
	return json_pack("{sb so so so so}", "interrupt", !party->peer.name, "pid",
			 json_id(party->peer.pid), "tid", json_id(party->peer.tid), "stack",
			 party->own ? json_stack(dict, party->peer.stack) : json_null(), "culprit",
			 party->own ? json_last_index(dict, party->own) : json_null());
}

static json_t *parties_json(const Dict *dict, const GArray *parties, bool are_wakers)
{
	json_t *list = json_array();

	for (guint i = 0; i < MIN(parties->len, MAX_PARTIES); i++) {
		const Party *party = &g_array_index(parties, Party, i);
		json_t *json = json_pack("{so sf}", "process", json_text(dict, party->peer.name),
					 "share", party->share);
		if (are_wakers)
			json_object_update_new(json, waker_json(dict, party));
		json_array_append_new(list, json);
	}
	return list;
}

static json_t *zoom_command_json(const Tree *tree, const Finding *finding)
{
	const Frame *frame = finding_zoom_frame(tree, finding);

	if (!finding->causes.pid || !frame || finding_is_of_tasks(finding))
		return json_null();
	const char *name = dict_string(tree->profile->dict, frame->function);
	bool is_plain = name[0] != '-' &&
			!name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.:+-/")];
	g_autofree char *word = is_plain ? g_strdup(name) : g_shell_quote(name);
	return json_sprintf("dwell zoom -p %u %s%s", finding->causes.pid,
			    name[0] == '-' ? "-- " : "", word);
}

static json_t *causes_json(const Tree *tree, const Finding *finding)
{
	const Dict *dict = tree->profile->dict;
	const Causes *causes = &finding->causes;

	return json_pack("{so so so ss? so so so}", "queued", json_count(finding->queued), "zoom",
			 zoom_command_json(tree, finding), "pid", json_id(causes->pid), "wait_kind",
			 finding->cost_by_state[STATE_BLOCKED] ? wait_kind_names[causes->kind] :
								 NULL,
			 "wakers", parties_json(dict, causes->wakers, true), "rivals",
			 parties_json(dict, causes->rivals, false), "throttled_ns",
			 json_count(causes->throttled_ns));
}

static json_t *joined_json(const Dict *dict, const GArray *joined)
{
	json_t *list = json_array();

	for (guint i = 0; joined && i < joined->len; i++) {
		const Joined *path = &g_array_index(joined, Joined, i);
		json_array_append_new(list, json_pack("{ss so so so}", "process",
						      dict_string(dict, path->process), "pid",
						      json_id(path->pid), "frame",
						      json_frame(dict, path->frame), "cost",
						      json_count(path->cost)));
	}
	return list;
}

static void add_chain(json_t *json, const Dict *dict, const Finding *finding)
{
	const Sample *typical = finding_typical(finding);
	bool is_time = typical && sample_state(typical) < STATE_COUNT;

	json_object_update_new(
		json, json_pack("{sb sb so ss? so}", "task", finding_is_of_tasks(finding), "judged",
				typical && typical->reason, "waiting_on",
				waiting_on_json(dict, typical, finding->causes.typical_kind),
				"because", is_time ? reason_text(typical) : NULL, "joined",
				joined_json(dict, finding->joined)));
	json_set_chain(json, dict, finding->chain);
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

static json_t *slow_runs_json(const Tree *tree, const GArray *slow_runs)
{
	json_t *runs = json_array();

	for (guint i = 0; i < MIN(slow_runs->len, MAX_LISTED_RUNS); i++)
		json_array_append_new(runs, run_json(tree, &g_array_index(slow_runs, SlowRun, i)));
	return json_pack("{so so}", "slow_runs", runs, "slow_run_count",
			 json_count(slow_runs->len));
}

json_t *finding_json(const Ranking *ranking, const Finding *finding)
{
	const Tree *tree = ranking->tree;
	const Dict *dict = tree->profile->dict;
	bool has_samples = ranking->node_ranks;
	json_t *json = json_pack("{so ss so so so so so so so}", "rank", json_count(finding->rank),
				 "process", dict_string(dict, finding->process), "cost",
				 json_count(finding->cost), "error",
				 json_count_if(has_samples, finding_error(finding)), "samples",
				 json_count(finding->samples), "syscall",
				 json_text(dict, finding->syscall), "culprit",
				 json_count(finding->culprit), "callees",
				 callees_json(tree, finding), "frames", path_json(tree, finding));

	json_set_states(json, finding->cost_by_state);
	if (has_samples) {
		json_object_update_new(json, causes_json(tree, finding));
		add_chain(json, dict, finding);
	}
	if (finding->slow_runs)
		json_object_update_new(json, slow_runs_json(tree, finding->slow_runs));
	return json;
}

json_t *findings_json(const Ranking *ranking)
{
	json_t *paths = json_array();
	size_t frames = 0;

	array_each(const Finding, finding, ranking->findings) {
		if (frames >= MAX_LISTED_FRAMES)
			break;
		json_array_append_new(paths, finding_json(ranking, finding));
		frames += finding->path->len;
	}
	return paths;
}
