#include "report/findings.h"

#include "analysis/causes.h"

#include <math.h>
#include <string.h>

#define MAX_PARTIES 3
// As JSON, a frame with its figures takes some kilobytes. Later paths count as omitted.
#define MAX_LISTED_FRAMES 100000

// Changes in several threads' functions can be real only together, and a sample can lack a stack.
static json_t *whole_process_json(const Tree *tree, const Finding *finding)
{
	json_t *frame = json_frame(tree->profile->dict, 0);

	json_object_set_new(frame, "function", json_string("[no single function]"));
	json_object_set_new(frame, "cost", json_count(finding->cost));
	json_set_node(frame, tree, &(Node){ .depth = 2 });
	return frame;
}

static json_t *path_json(const Tree *tree, const Finding *finding)
{
	const Step *steps = (const Step *)finding->path->data;
	json_t *frames = json_array();

	for (guint i = 0; i < finding->path->len; i++) {
		const Node *node = tree_node(tree, steps[i].node);
		uint32_t line = i + 1 < finding->path->len ?
					tree_node(tree, steps[i + 1].node)->call_frame :
					node->own_frame;
		json_t *frame = json_frame(tree->profile->dict, line ?: node->frame);
		json_object_set_new(frame, "cost", json_count(steps[i].cost));
		json_set_node(frame, tree, node);
		json_array_append_new(frames, frame);
	}
	if (!finding->path->len)
		json_array_append_new(frames, whole_process_json(tree, finding));
	return frames;
}

static json_t *callees_json(const Tree *tree, const Finding *finding)
{
	json_t *callees = json_array();

	array_each(const Step, step, finding->callees) {
		json_t *callee = json_frame(tree->profile->dict,
					    tree_node(tree, step->node)->frame);
		json_object_set_new(callee, "cost", json_count(step->cost));
		json_array_append_new(callees, callee);
	}
	return callees;
}

static json_t *finding_json(const Tree *tree, const Finding *finding, guint rank)
{
	const Dict *dict = tree->profile->dict;
	const GArray *path = finding->path;
	uint32_t leaf = path->len ? g_array_index(path, Step, path->len - 1).node : 0;
	json_t *json = json_pack("{so ss so sn so so so so so}", "rank", json_count(rank),
				 "process", dict_string(dict, finding->process), "cost",
				 json_count(finding->cost), "error", "samples",
				 json_count(finding->samples), "syscall",
				 json_text(dict, tree_node(tree, leaf)->syscall), "culprit",
				 json_count(finding->culprit), "callees",
				 callees_json(tree, finding), "frames", path_json(tree, finding));

	json_set_states(json, finding->cost_by_state);
	return json;
}

json_t *paths_json(const Tree *tree, const GArray *findings)
{
	json_t *paths = json_array();

	for (guint i = 0, frames = 0; i < findings->len && frames < MAX_LISTED_FRAMES; i++) {
		const Finding *finding = &g_array_index(findings, Finding, i);
		json_array_append_new(paths, finding_json(tree, finding, i + 1));
		frames += finding->path->len;
	}
	return paths;
}

static json_t *waker_json(const Dict *dict, const Party *party)
{
	json_t *own = json_stack(dict, party->own);
	json_t *json = json_pack("{sb so so so so}", "interrupt", !party->peer.name, "pid",
				 json_id(party->peer.pid), "tid", json_id(party->peer.tid), "stack",
				 party->own ? json_stack(dict, party->peer.stack) : json_null(),
				 "culprit",
				 party->own ? json_count(json_array_size(own) - 1) : json_null());

	json_decref(own);
	return json;
}

static json_t *parties_json(const Dict *dict, const GArray *parties, bool are_wakers)
{
	json_t *list = json_array();
	double known_ns = 0;

	array_each(const Party, party, parties)
		known_ns += (double)party->ns;
	for (guint i = 0; i < MIN(parties->len, MAX_PARTIES); i++) {
		const Party *party = &g_array_index(parties, Party, i);
		json_t *json = json_pack("{so sf}", "process", json_text(dict, party->peer.name),
					 "share", (double)party->ns / known_ns);
		if (are_wakers)
			json_object_update_new(json, waker_json(dict, party));
		json_array_append_new(list, json);
	}
	return list;
}

// Only a whole native function can be probed: for an inlined culprit, the one that holds it.
static json_t *zoom_json(const Tree *tree, const Finding *finding, uint32_t pid)
{
	const Frame *frame = NULL;

	for (guint i = MIN(finding->culprit + 1, finding->path->len);
	     i-- > 0 && (!frame || frame->flags & FRAME_INLINED);)
		frame = tree_frame(tree, g_array_index(finding->path, Step, i).node);
	if (!pid || !frame || !frame->module ||
	    frame->flags & (FRAME_KERNEL | FRAME_MARKER | FRAME_MANAGED))
		return json_null();
	const char *name = dict_string(tree->profile->dict, frame->function);
	bool is_plain = name[0] != '-' &&
			!name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.:+-/")];
	g_autofree char *word = is_plain ? g_strdup(name) : g_shell_quote(name);
	return json_sprintf("dwell zoom -p %u %s%s", pid, name[0] == '-' ? "-- " : "", word);
}

static void add_causes(json_t *json, const Tree *tree, const Finding *finding, const Causes *causes)
{
	const Dict *dict = tree->profile->dict;

	json_object_set_new(json, "queued", json_count(finding->queued));
	json_object_set_new(json, "zoom", zoom_json(tree, finding, causes->pid));
	json_object_update_new(
		json,
		json_pack("{so so so ss? so so so}", "error",
			  json_count((uint64_t)(Z_95 * sqrt(finding->variance))), "pid",
			  json_id(causes->pid), "syscall", json_text(dict, causes->syscall),
			  "wait_kind",
			  finding->cost_by_state[STATE_BLOCKED] ? wait_kind_names[causes->kind] :
								  NULL,
			  "wakers", parties_json(dict, causes->wakers, true), "rivals",
			  parties_json(dict, causes->rivals, false), "throttled_ns",
			  json_count(MIN(causes->throttled_ns,
					 finding->cost_by_state[STATE_RUNNABLE]))));
}

static json_t *ranked_json(const Tree *tree, const GArray *findings, const uint32_t *ranks)
{
	g_autoptr(GArray) causes = causes_find(tree, ranks, findings->len);
	json_t *paths = paths_json(tree, findings);

	for (guint i = 0; i < json_array_size(paths); i++)
		add_causes(json_array_get(paths, i), tree, &g_array_index(findings, Finding, i),
			   &g_array_index(causes, Causes, i));
	return paths;
}

json_t *last_finding_json(const Tree *tree, const GArray *findings, const uint32_t *ranks)
{
	g_autoptr(GArray) causes = causes_find(tree, ranks, findings->len);
	const Finding *finding = &g_array_index(findings, Finding, findings->len - 1);
	json_t *json = finding_json(tree, finding, findings->len);

	add_causes(json, tree, finding, &g_array_index(causes, Causes, findings->len - 1));
	return json;
}

json_t *findings_json(const Tree *tree, size_t limit, size_t *count, uint32_t *ranks)
{
	g_autofree uint32_t *own_ranks = ranks ? NULL : g_new0(uint32_t, tree->nodes->len);
	g_autoptr(GArray) findings = rank_findings(tree, limit, count, ranks ?: own_ranks);

	return ranked_json(tree, findings, ranks ?: own_ranks);
}
