#include "report/json/builders.h"

// A smaller part of a function's cost is not mentioned.
#define NOTEWORTHY 0.1

static void set_summary(json_t *json, const char *summary, const char *from)
{
	json_object_update_new(json, json_pack("{ss? ss?}", "summary", summary, "summary_from",
					       summary ? from : NULL));
}

static void append_share(GString *text, uint64_t part, uint64_t whole, const char *words,
			 const char *name)
{
	double share = (double)part / (double)MAX(whole, 1);

	if (share >= NOTEWORTHY)
		g_string_append_printf(text, "%s%.0f%% %s%s", text->len ? ", " : "", 100 * share,
				       words, name);
}

// "70% running its own code, 28% in parse".
static json_t *spends_json(const Tree *tree, const ExplainedCall *call)
{
	uint64_t cost = tree_node(tree, call->node)->cost;
	g_autoptr(GString) text = g_string_new(NULL);

	append_share(text, call->own.running, cost, "running its own code", "");
	append_share(text, call->own.stateless, cost, "in its own code", "");
	append_share(text, call->own.blocked, cost, "blocked", "");
	append_share(text, call->own.runnable, cost, "waiting for a CPU", "");
	append_share(text, call->own.interrupts, cost, "in interrupts", "");
	array_each(const ExplainedCall, callee, call->callees)
		append_share(text, tree_node(tree, callee->node)->cost, cost, "in ",
			     dict_string(tree->profile->dict,
					 tree_frame(tree, callee->node)->function));
	return json_string(text->len ? text->str : "a little in each of many calls");
}

static json_t *call_json(const Tree *tree, const ExplainedCall *call)
{
	static const char *const origins[] = { [SUMMARY_COMMENT] = "comment",
					       [SUMMARY_SIGNATURE] = "signature",
					       [SUMMARY_LINE] = "line",
					       [SUMMARY_KIND] = "kind" };
	const Node *node = tree_node(tree, call->node);
	json_t *json = frame_source_json(tree->profile->dict, &call->place);

	json_object_set_new(json, "cost", json_count(node->cost));
	json_object_set_new(json, "own_cost", json_count(node->own_cost));
	json_set_node(json, tree, node);
	set_summary(json, call->summary, origins[call->summary_from]);
	return json;
}

static json_t *path_json(const Tree *tree, const GArray *path)
{
	json_t *frames = json_array();

	array_each(const ExplainedCall, call, path) {
		json_t *json = call_json(tree, call), *callees = json_array();
		array_each(const ExplainedCall, callee, call->callees) {
			json_t *below = call_json(tree, callee);
			json_object_set_new(below, "on_path", json_boolean(callee->is_on_path));
			json_array_append_new(callees, below);
		}
		json_object_set_new(json, "spends", spends_json(tree, call));
		json_object_set_new(json, "callees", callees);
		json_array_append_new(frames, json);
	}
	return frames;
}

static json_t *excerpt_json(const Dict *dict, const Explanation *explanation)
{
	if (!explanation->excerpt)
		return json_null();
	json_t *json = listing_json(dict, explanation->excerpt);
	json_object_del(json, "functions");
	json_object_set_new(json, "line", json_count(explanation->excerpt_line));
	return json;
}

void explain_add(json_t *report, Profile *profile, const Query *query,
		 const Explanation *explanation)
{
	const Tree *tree = explanation->tree;
	const Ranking *ranking = explanation->ranking;
	const Finding *finding = explanation->finding;

	json_object_update_new(
		report,
		json_pack("{so sn sn so so so so}", "finding",
			  finding ? finding_json(ranking, finding) : json_null(), "model",
			  "suggestion", "process",
			  json_text(profile->dict, tree_node(tree, explanation->leaf)->process),
			  "culprit", json_count(explanation->culprit), "frames",
			  path_json(tree, explanation->path), "excerpt",
			  excerpt_json(profile->dict, explanation)));
	if (explanation->leaf)
		note_source(explanation->map, profile, query);
	else if (!ranking)
		note_not_found(profile, query);
	else if (!finding && ranking->count)
		profile_note(profile, "There is no finding %u; the last is %zu.", query->rank,
			     ranking->count);
}

void explain_build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Explanation) explanation = explanation_new(profile, query);
	explain_add(report, profile, query, explanation);
}

void explain_add_answers(json_t *report, const CodeDigest *digest)
{
	array_each(const DigestFunction, function, digest->functions) {
		json_t *frame = json_array_get(json_object_get(report, "frames"), function->step);
		if (function->callee >= 0)
			frame = json_array_get(json_object_get(frame, "callees"), function->callee);
		if (function->summary)
			set_summary(frame, function->summary, "model");
	}
	if (digest->has_model)
		json_object_set_new(report, "model",
				    json_pack("{ss?}", "name", digest->model_name));
	if (digest->suggestion)
		json_object_set_new(report, "suggestion", json_string(digest->suggestion));
	if (digest->note)
		json_array_append_new(json_object_get(json_object_get(report, "quality"), "notes"),
				      json_string(digest->note));
}
