#include "report/source_parts.h"

#include "analysis/find.h"

uint32_t named_node(const Tree *tree, Profile *profile, const Query *query)
{
	uint32_t node = query->path	? find_path(tree, query->path) :
			query->function ? find_function(tree, query->function, query->module) :
					  0;

	if (tree_node(tree, node)->depth > 1)
		return node;
	if (query->function)
		profile_note(
			profile,
			"No function named \"%.100s\" has any cost here; `dwell top` lists those that do.",
			query->function);
	else
		profile_note(profile, "%s",
			     query->path ? "That path leads to no function with any cost here." :
					   "Name a function or a path.");
	return 0;
}

void note_source(const SourceMap *map, Profile *profile, const Query *query)
{
	if (query->are_roots_withheld)
		profile_note(
			profile,
			"The daemon shows source only to those with full rights; give --source-root DIR to read your own checkout.");
	else if (!query->roots)
		profile_note(profile,
			     "To see the source, name its checkout with --source-root DIR.");
	source_map_note(map);
}

static json_t *path_json(const char *path)
{
	g_autofree char *valid = path ? g_utf8_make_valid(path, -1) : NULL;
	return valid ? json_string(valid) : json_null();
}

static json_t *source_json(const SourceFile *file)
{
	json_t *candidates = json_array();

	for (guint i = 0; file->status == SOURCE_AMBIGUOUS && i < file->candidates->len; i++)
		json_array_append_new(candidates, path_json(file->candidates->pdata[i]));
	return json_pack("{ss so ss? so}", "status", source_status_names[file->status], "path",
			 path_json(file->path), "problem", file->problem, "candidates", candidates);
}

json_t *located_json(const Dict *dict, SourceMap *map, uint32_t frame)
{
	const SourceFile *file = source_map_find(map, frame);
	json_t *json = json_frame(dict, frame);
	Definition at;

	json_object_set_new(json, "source", file ? source_json(file) : json_null());
	json_object_set_new(json, "definition",
			    source_map_definition(map, frame, &at) ?
				    json_pack("{si si si}", "first", at.first, "line", at.line,
					      "last", at.last) :
				    json_null());
	return json;
}

void json_set_costs(json_t *object, const CodeCost *cost)
{
	json_t *states = json_object();

	json_set_states(states, cost->total.by_state);
	json_set_states(object, cost->own.by_state);
	json_object_update_new(object,
			       json_pack("{so so so}", "own", json_count(cost->own.all), "total",
					 json_count(cost->total.all), "total_states", states));
}
