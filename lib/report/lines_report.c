// `top --lines`: the costliest lines, or one function's.
#include "report/source_parts.h"

#include <string.h>

#define MARGIN_LINES 2
#define MAX_TEXT_CHARACTERS 400

static int by_own(const void *left, const void *right)
{
	const CodeCost *a = left, *b = right;
	return COMPARE(b->own.all, a->own.all) ?: COMPARE(b->total.all, a->total.all);
}

static json_t *line_text(SourceMap *map, uint32_t frame, uint32_t line)
{
	const SourceFile *file = source_map_find(map, frame);

	if (!source_fits(file) || !line)
		return json_null();
	g_autofree char *text = g_strstrip(outline_text(file->outline, line, line));
	text_cut(text, MAX_TEXT_CHARACTERS);
	return json_string(text);
}

static void add_lines(json_t *report, const Tree *tree, SourceMap *map, size_t limit)
{
	const Dict *dict = tree->profile->dict;
	g_autoptr(CodeCosts) costs = code_costs_new(tree, source_map_files(map), 0);
	GArray *rows = g_array_remove_index_fast(costs->lines, 0);
	json_t *lines = json_array();

	g_array_sort(rows, by_own);
	for (size_t i = 0; i < MIN(rows->len, limit); i++) {
		const CodeCost *row = &g_array_index(rows, CodeCost, i);
		json_t *json = located_json(dict, map, row->frame);
		json_set_costs(json, row);
		json_object_set_new(json, "text",
				    line_text(map, row->frame, dict_frame(dict, row->frame)->line));
		json_array_append_new(lines, json);
	}
	json_object_set_new(report, "lines", lines);
	json_object_set_new(report, "omitted", json_count(rows->len - json_array_size(lines)));
}

// Its definition, or failing that the stretch where it has cost.
static void crop_to_subject(json_t *listing)
{
	const json_t *subject = listing_subject(listing);
	const json_t *definition = json_object_get(subject, "definition");
	int64_t first = INT32_MAX, last = 0;

	if (listing_fits(listing) && json_is_object(definition))
		return listing_crop(listing, field_number(definition, "first"),
				    field_number(definition, "last"));
	json_each(line, json_object_get(listing, "lines")) {
		if (strcmp(field_text(line, "function"), field_text(subject, "function")) != 0)
			continue;
		first = MIN(first, field_number(line, "line"));
		last = field_number(line, "line");
	}
	int margin = listing_fits(listing) ? MARGIN_LINES : 0;
	listing_crop(listing, last ? MAX(first - margin, 1) : 1, last ? last + margin : 0);
}

void lines_build(json_t *report, const Tree *tree, Profile *profile, const Query *query,
		 size_t limit)
{
	g_autoptr(SourceMap) map = source_map_new(profile, query->roots);
	uint32_t node = query->function ? named_node(tree, profile, query) : 0;
	json_t *listing = node ? listing_json(tree, map, tree_node(tree, node)->frame, 0) : NULL;

	if (listing)
		crop_to_subject(listing);
	if (query->function) {
		json_object_set_new(report, "listing", listing ?: json_null());
		json_object_set_new(report, "omitted", json_count(0));
	} else {
		add_lines(report, tree, map, limit);
	}
	if (listing || json_array_size(json_object_get(report, "lines")))
		note_source(map, profile, query);
}
