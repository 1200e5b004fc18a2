// Source files and lines with their costs: the source report, and `top --lines`.
#include "report/json/builders.h"

#include "analysis/find.h"

#define MAX_TEXT_CHARACTERS 400

void note_not_found(Profile *profile, const Query *query)
{
	if (query->function)
		profile_note(
			profile,
			"No function named \"%.100s\" has any cost here; `dwell top` lists those that do.",
			query->function);
	else
		profile_note(profile, "%s",
			     query->path ? "That path leads to no function with any cost here." :
					   "Name a function or a path.");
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
	if (!file)
		return json_null();
	json_t *candidates = json_array();
	for (guint i = 0; file->status == SOURCE_AMBIGUOUS && i < file->candidates->len; i++)
		json_array_append_new(candidates, path_json(file->candidates->pdata[i]));
	return json_pack("{ss so ss? so}", "status", source_status_names[file->status], "path",
			 path_json(file->path), "problem", file->problem, "candidates", candidates);
}

json_t *frame_source_json(const Dict *dict, const FrameSource *place)
{
	const Definition *at = &place->definition;
	json_t *json = json_frame(dict, place->frame);

	json_object_set_new(json, "source", source_json(place->file));
	json_object_set_new(json, "definition",
			    at->line ? json_pack("{si si si}", "first", at->first, "line", at->line,
						 "last", at->last) :
				       json_null());
	return json;
}

static void json_set_costs(json_t *object, const CodeCost *cost)
{
	json_t *states = json_object();

	json_set_states(states, cost->total.by_state);
	json_set_states(object, cost->own.by_state);
	json_object_update_new(object,
			       json_pack("{so so so}", "own", json_count(cost->own.all), "total",
					 json_count(cost->total.all), "total_states", states));
}

static json_t *calls_json(const Dict *dict, const GArray *calls)
{
	json_t *list = json_array();

	array_each(const ListedCall, call, calls) {
		json_t *json = frame_source_json(dict, &call->place);
		json_object_set_new(json, "cost", json_count(call->cost));
		json_object_set_new(json, "call_line", json_id(call->call_line));
		json_array_append_new(list, json);
	}
	return list;
}

static json_t *function_json(const Dict *dict, const ListedFunction *function)
{
	const CodeCost *cost = &function->cost;
	json_t *json = frame_source_json(dict, &function->place);

	json_set_costs(json, cost);
	json_object_update_new(
		json, json_pack("{sb so so so so so so}", "subject", function->is_subject,
				"callers", calls_json(dict, function->callers), "callees",
				calls_json(dict, function->callees), "runs", json_id(cost->runs),
				"cut_runs", json_count(cost->cut_runs), "total_ns",
				json_estimates(cost->latency_ns), "longest_ns",
				json_estimates(cost->longest_ns)));
	return json;
}

json_t *listing_json(const Dict *dict, const Listing *listing)
{
	json_t *functions = json_array(), *lines = json_array();

	array_each(const ListedFunction, function, listing->functions)
		json_array_append_new(functions, function_json(dict, function));
	array_each(const CodeCost, row, listing->lines) {
		const Frame *frame = dict_frame(dict, row->frame);
		json_t *json = json_pack("{so so}", "line", json_count(frame->line), "function",
					 json_text(dict, frame->function));
		json_set_costs(json, row);
		json_array_append_new(lines, json);
	}
	return json_pack("{so so so so so so}", "file", json_text(dict, listing->file), "source",
			 source_json(listing->source), "first", json_count(listing->first), "text",
			 listing->text ? json_stringn(listing->text, listing->length) : json_null(),
			 "functions", functions, "lines", lines);
}

static void add_listing(json_t *report, const Tree *tree, Profile *profile, const Query *query,
			bool only_subject)
{
	uint32_t node = find_named(tree, query);

	if (!node) {
		json_object_set_new(report, "listing", json_null());
		return note_not_found(profile, query);
	}
	g_autoptr(SourceMap) map = source_map_new(profile, query->roots);
	g_autoptr(Listing) listing = listing_new(tree, map, tree_node(tree, node)->frame, 0);
	if (only_subject)
		listing_crop_to_subject(listing, profile->dict);
	json_object_set_new(report, "listing", listing_json(profile->dict, listing));
	note_source(map, profile, query);
}

void source_build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Tree) tree = tree_to_rank(profile, query);
	add_listing(report, tree, profile, query, false);
}

static json_t *line_json(const Dict *dict, SourceMap *map, const CodeCost *row)
{
	FrameSource place = source_map_locate(map, row->frame);
	uint32_t line = dict_frame(dict, row->frame)->line;
	g_autofree char *text = source_fits(place.file) && line ?
					g_strstrip(outline_text(place.file->outline, line, line)) :
					NULL;
	json_t *json = frame_source_json(dict, &place);

	if (text)
		text_cut(text, MAX_TEXT_CHARACTERS);
	json_set_costs(json, row);
	json_object_set_new(json, "text", text ? json_string(text) : json_null());
	return json;
}

void lines_add(json_t *report, const Tree *tree, Profile *profile, const Query *query, size_t limit)
{
	if (query->function) {
		json_object_set_new(report, "omitted", json_count(0));
		return add_listing(report, tree, profile, query, true);
	}
	g_autoptr(SourceMap) map = source_map_new(profile, query->roots);
	g_autoptr(GArray) rows = costliest_lines(tree, source_map_files(map));
	json_t *lines = json_array();
	for (size_t i = 0; i < MIN(rows->len, limit); i++)
		json_array_append_new(lines, line_json(profile->dict, map,
						       &g_array_index(rows, CodeCost, i)));
	json_set_rows(report, "lines", lines, rows->len);
	if (rows->len)
		note_source(map, profile, query);
}
