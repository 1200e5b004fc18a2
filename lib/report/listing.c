// A source file with the cost of each line and function in it.
#include "report/source_parts.h"

#include "sourcecode/describe.h"

#include <string.h>

#define MAX_NEIGHBOURS 50

typedef struct {
	const Dict *dict;
	SourceMap *map;
	const CodeCosts *costs;
	uint32_t file;
	uint64_t subject; // a function_key()
} Lister;

// A header can be compiled under several paths. Caller frees.
static uint32_t *united_files(const Dict *dict, SourceMap *map, uint32_t frame)
{
	uint32_t *files = g_memdup2(source_map_files(map), dict->frames.count * sizeof(uint32_t));
	const char *name = text_basename(dict_string(dict, files[frame]));
	const SourceFile *file = source_map_find(map, frame);

	for (uint32_t i = 1; source_fits(file) && i < dict->frames.count; i++) {
		if (files[i] == files[frame] ||
		    strcmp(name, text_basename(dict_string(dict, files[i]))) != 0)
			continue;
		const SourceFile *other = source_map_find(map, i);
		if (source_fits(other) && !strcmp(other->path, file->path))
			files[i] = files[frame];
	}
	return files;
}

static bool is_subject(const Lister *lister, const CodeCost *row)
{
	return function_key(lister->dict, dict_frame(lister->dict, row->frame)) == lister->subject;
}

// Functions that name no file have nothing to do with each other.
static bool is_listed(const Lister *lister, const CodeCost *row)
{
	return row->total.all && row->file == lister->file &&
	       (row->file || is_subject(lister, row));
}

static void add_neighbour(const Lister *lister, json_t *function, const char *key, uint32_t frame,
			  const CallCost *call)
{
	json_t *list = json_object_get(function, key);

	if (!list || json_array_size(list) >= MAX_NEIGHBOURS ||
	    is_interrupt_entry(lister->dict, frame))
		return;
	json_t *json = located_json(lister->dict, lister->map, frame);
	json_object_set_new(json, "cost", json_count(call->cost));
	json_object_set_new(json, "call_line",
			    json_id(dict_frame(lister->dict, call->frame)->line));
	json_array_append_new(list, json);
}

static json_t *function_json(const Lister *lister, const CodeCost *row)
{
	json_t *json = located_json(lister->dict, lister->map, row->frame);

	json_set_costs(json, row);
	json_object_update_new(json,
			       json_pack("{sb s[] s[] so so so so}", "subject",
					 is_subject(lister, row), "callers", "callees", "runs",
					 json_id(row->runs), "cut_runs", json_count(row->cut_runs),
					 "total_ns", json_estimates(row->latency_ns), "longest_ns",
					 json_estimates(row->longest_ns)));
	return json;
}

static json_t *functions_json(const Lister *lister)
{
	const CodeCost *rows = (const CodeCost *)lister->costs->functions->data;
	g_autofree json_t **listed = g_new0(json_t *, lister->costs->functions->len);
	json_t *functions = json_array();

	for (guint i = 1; i < lister->costs->functions->len; i++)
		if (is_listed(lister, &rows[i]))
			json_array_append_new(functions,
					      listed[i] = function_json(lister, &rows[i]));
	array_each(const CallCost, call, lister->costs->calls) {
		add_neighbour(lister, listed[call->callee], "callers", call->frame, call);
		add_neighbour(lister, listed[call->caller], "callees", rows[call->callee].frame,
			      call);
	}
	return functions;
}

static int by_line(const void *left, const void *right, void *dict)
{
	return COMPARE(dict_frame(dict, ((const CodeCost *)left)->frame)->line,
		       dict_frame(dict, ((const CodeCost *)right)->frame)->line);
}

static json_t *lines_json(const Lister *lister)
{
	json_t *lines = json_array();

	g_array_sort_with_data(lister->costs->lines, by_line, (void *)lister->dict);
	array_each(const CodeCost, row, lister->costs->lines) {
		const Frame *frame = dict_frame(lister->dict, row->frame);
		if (!is_listed(lister, row) || !frame->line)
			continue;
		json_t *json = json_pack("{so so}", "line", json_count(frame->line), "function",
					 json_text(lister->dict, frame->function));
		json_set_costs(json, row);
		json_array_append_new(lines, json);
	}
	return lines;
}

json_t *listing_json(const Tree *tree, SourceMap *map, uint32_t frame, uint32_t node)
{
	const Dict *dict = tree->profile->dict;
	g_autofree uint32_t *files = united_files(dict, map, frame);
	g_autoptr(CodeCosts) costs = code_costs_new(tree, files, node);
	Lister lister = { dict, map, costs, files[frame],
			  function_key(dict, dict_frame(dict, frame)) };
	const SourceFile *file = source_map_find(map, frame);
	g_autoptr(json_t) located = located_json(dict, map, frame);

	return json_pack("{so sO si ss? so so}", "file", json_text(dict, files[frame]), "source",
			 json_object_get(located, "source"), "first", 1, "text",
			 file && file->outline ? file->outline->text : NULL, "functions",
			 functions_json(&lister), "lines", lines_json(&lister));
}

const json_t *listing_subject(const json_t *listing)
{
	json_each(function, json_object_get(listing, "functions"))
		if (field_is_set(function, "subject"))
			return function;
	return NULL;
}

const json_t *listing_line(const json_t *listing, int64_t number)
{
	json_each(line, json_object_get(listing, "lines"))
		if (field_number(line, "line") == number)
			return line;
	return NULL;
}

bool listing_fits(const json_t *listing)
{
	return field_is_set(listing, "text") &&
	       strcmp(field_text(json_object_get(listing, "source"), "status"),
		      source_status_names[SOURCE_STALE]) != 0;
}

static const char *skip_lines(const char *text, int64_t count)
{
	while (count-- > 0 && *text) {
		text = strchrnul(text, '\n');
		text += *text == '\n';
	}
	return text;
}

void listing_crop(json_t *listing, int64_t first, int64_t last)
{
	const char *from = skip_lines(field_text(listing, "text"), first - 1);
	const char *to = skip_lines(from, last - first + 1);
	json_t *lines = json_array();

	json_each(line, json_object_get(listing, "lines"))
		if (field_number(line, "line") >= first && field_number(line, "line") <= last)
			json_array_append(lines, (json_t *)line);
	json_object_update_new(listing,
			       json_pack("{sI so so s[O*]}", "first", (json_int_t)first, "text",
					 listing_fits(listing) ? json_stringn(from, to - from) :
								 json_null(),
					 "lines", lines, "functions", listing_subject(listing)));
}

static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Tree) tree = tree_new(profile, query->metric, query->idle);
	g_autoptr(SourceMap) map = source_map_new(profile, query->roots);
	uint32_t node = named_node(tree, profile, query);

	json_object_set_new(report, "listing",
			    node ? listing_json(tree, map, tree_node(tree, node)->frame, 0) :
				   json_null());
	if (node)
		note_source(map, profile, query);
}

const Report report_source = {
	"source",
	"a function's file, with the cost of each line",
	FOR_SOURCE,
	.build = build,
};
