#include "sourcecode/code_digest.h"

#include <string.h>

#define MAX_FUNCTIONS 12
#define MAX_CODE_LINES 120
#define MAX_CODE_BYTES 6000

// Around the line, if all of it would be too long. Caller frees.
static char *code_around(const Outline *outline, uint32_t first, uint32_t last, uint32_t line)
{
	while (first < last && (last - first >= MAX_CODE_LINES ||
				outline_start(outline, last + 1) - outline_start(outline, first) >
					MAX_CODE_BYTES)) {
		if (line - first > last - line)
			first++;
		else
			last--;
	}
	return outline_text(outline, first, last);
}

static char *name_of(const Tree *tree, uint32_t node)
{
	return g_strdup(dict_string(tree->profile->dict, tree_frame(tree, node)->function));
}

static void clear_function(void *item)
{
	DigestFunction *function = item;

	array_each(NamedCost, callee, function->callees)
		g_free(callee->name);
	g_array_unref(function->callees);
	g_free(function->name);
	g_free(function->caller);
	g_free(function->code);
	g_free(function->costly_line);
	g_free(function->summary);
}

static bool has_code(const GArray *functions, const char *code, const char *line)
{
	array_each(const DigestFunction, other, functions)
		if (!strcmp(other->code, code) && !strcmp(other->costly_line, line))
			return true;
	return false;
}

static void add_function(GArray *functions, const Tree *tree, const ExplainedCall *call, guint step,
			 int callee)
{
	const Definition *at = &call->place.definition;
	const Node *node = tree_node(tree, call->node);

	if (!at->line || !source_fits(call->place.file) || functions->len == MAX_FUNCTIONS)
		return;
	const Outline *outline = call->place.file->outline;
	uint32_t line = dict_frame(tree->profile->dict, call->place.frame)->line;
	line = CLAMP(line, at->first, at->last);
	g_autofree char *code = code_around(outline, at->first, at->last, line);
	g_autofree char *costly_line = g_strstrip(outline_text(outline, line, line));
	if (strlen(code) > MAX_CODE_BYTES || has_code(functions, code, costly_line))
		return;

	DigestFunction function = { .step = step,
				    .callee = callee,
				    .name = name_of(tree, call->node),
				    .caller = name_of(tree, node->parent),
				    .code = g_steal_pointer(&code),
				    .costly_line = g_steal_pointer(&costly_line),
				    .cost = node->cost,
				    .own_cost = node->own_cost,
				    .callees = array_new(NamedCost) };
	memcpy(function.state_ns, node->state_ns, sizeof(function.state_ns));
	for (guint i = 0; call->callees && i < call->callees->len; i++) {
		uint32_t below = g_array_index(call->callees, ExplainedCall, i).node;
		NamedCost named = { name_of(tree, below), tree_node(tree, below)->cost };
		g_array_append_val(function.callees, named);
	}
	g_array_append_val(functions, function);
}

CodeDigest *code_digest_new(const Explanation *explanation, Metric metric)
{
	const Tree *tree = explanation->tree;
	CodeDigest digest = { array_new(DigestFunction), tree_node(tree, 0)->cost,
			      profile_metric(tree->profile, metric) };

	g_array_set_clear_func(digest.functions, clear_function);
	for (guint n = 0; n < explanation->path->len; n++) {
		guint step = n <= explanation->culprit ? explanation->culprit - n : n;
		const ExplainedCall *call = &g_array_index(explanation->path, ExplainedCall, step);
		add_function(digest.functions, tree, call, step, -1);
		for (guint i = 0; i < call->callees->len; i++) {
			const ExplainedCall *callee = &g_array_index(call->callees, ExplainedCall,
								     i);
			if (!callee->is_on_path)
				add_function(digest.functions, tree, callee, step, (int)i);
		}
	}
	return g_memdup2(&digest, sizeof(digest));
}

void code_digest_free(CodeDigest *digest)
{
	g_array_unref(digest->functions);
	g_free(digest->model_name);
	g_free(digest->suggestion);
	g_free(digest->note);
	g_free(digest);
}
