#include "sourcecode/listing.h"

#include "base/text.h"
#include "classify/namesakes.h"
#include "classify/system_code.h"

#include <string.h>

#define MAX_LISTED_CALLS 50
#define MARGIN_LINES 2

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
	return function_key(lister->dict, row->frame) == lister->subject;
}

// Functions that name no file have nothing to do with each other.
static bool is_listed(const Lister *lister, const CodeCost *row)
{
	return row->total.all && row->file == lister->file &&
	       (row->file || is_subject(lister, row));
}

static void add_call(const Lister *lister, GArray *calls, uint32_t frame, const CallCost *call)
{
	if (!calls || calls->len >= MAX_LISTED_CALLS || frame_enters_interrupt(lister->dict, frame))
		return;
	ListedCall listed = { source_map_locate(lister->map, frame),
			      dict_frame(lister->dict, call->frame)->line, call->cost };
	g_array_append_val(calls, listed);
}

static void clear_function(void *function)
{
	g_array_unref(((ListedFunction *)function)->callers);
	g_array_unref(((ListedFunction *)function)->callees);
}

static GArray *list_functions(const Lister *lister)
{
	const CodeCost *rows = (const CodeCost *)lister->costs->functions->data;
	guint count = lister->costs->functions->len;
	g_autofree GArray **callers = g_new0(GArray *, count), **callees = g_new0(GArray *, count);
	GArray *functions = array_new(ListedFunction);

	g_array_set_clear_func(functions, clear_function);
	for (guint i = 1; i < count; i++) {
		if (!is_listed(lister, &rows[i]))
			continue;
		callers[i] = array_new(ListedCall);
		callees[i] = array_new(ListedCall);
		ListedFunction function = { source_map_locate(lister->map, rows[i].frame), rows[i],
					    is_subject(lister, &rows[i]), callers[i], callees[i] };
		g_array_append_val(functions, function);
	}
	array_each(const CallCost, call, lister->costs->calls) {
		add_call(lister, callers[call->callee], call->frame, call);
		add_call(lister, callees[call->caller], rows[call->callee].frame, call);
	}
	return functions;
}

static int by_line(const void *left, const void *right, void *dict)
{
	return COMPARE(dict_frame(dict, ((const CodeCost *)left)->frame)->line,
		       dict_frame(dict, ((const CodeCost *)right)->frame)->line);
}

static GArray *list_lines(const Lister *lister)
{
	GArray *lines = array_new(CodeCost);

	array_each(const CodeCost, row, lister->costs->lines)
		if (is_listed(lister, row) && dict_frame(lister->dict, row->frame)->line)
			g_array_append_vals(lines, row, 1);
	g_array_sort_with_data(lines, by_line, (void *)lister->dict);
	return lines;
}

Listing *listing_new(const Tree *tree, SourceMap *map, uint32_t frame, uint32_t node)
{
	const Dict *dict = tree->profile->dict;
	g_autofree uint32_t *files = united_files(dict, map, frame);
	g_autoptr(CodeCosts) costs = code_costs_new(tree, files, node);
	Lister lister = { dict, map, costs, files[frame], function_key(dict, frame) };
	const SourceFile *source = source_map_find(map, frame);
	const char *text = source && source->outline ? source->outline->text : NULL;
	Listing listing = { .file = files[frame],
			    .source = source,
			    .text = text,
			    .length = text ? strlen(text) : 0,
			    .first = 1,
			    .functions = list_functions(&lister),
			    .lines = list_lines(&lister) };

	return g_memdup2(&listing, sizeof(listing));
}

void listing_free(Listing *listing)
{
	g_array_unref(listing->functions);
	g_array_unref(listing->lines);
	g_free(listing);
}

void listing_crop(Listing *listing, const Dict *dict, uint32_t first, uint32_t last)
{
	const Outline *outline = source_fits(listing->source) ? listing->source->outline : NULL;
	uint32_t from = outline ? outline_start(outline, first) : 0;
	guint kept = 0;

	listing->first = first;
	listing->text = outline ? outline->text + from : NULL;
	listing->length = outline ? MAX(outline_start(outline, last + 1), from) - from : 0;
	array_each(const CodeCost, row, listing->lines) {
		uint32_t line = dict_frame(dict, row->frame)->line;
		if (line >= first && line <= last)
			g_array_index(listing->lines, CodeCost, kept++) = *row;
	}
	g_array_set_size(listing->lines, kept);
	for (guint i = listing->functions->len; i-- > 0;)
		if (!g_array_index(listing->functions, ListedFunction, i).is_subject)
			g_array_remove_index_fast(listing->functions, i);
}

void listing_crop_to_subject(Listing *listing, const Dict *dict)
{
	FrameSource subject = {};
	bool fits = source_fits(listing->source);
	uint32_t first = UINT32_MAX, last = 0, margin = fits ? MARGIN_LINES : 0;

	array_each(const ListedFunction, function, listing->functions)
		subject = function->is_subject ? function->place : subject;
	if (fits && subject.definition.line)
		return listing_crop(listing, dict, subject.definition.first,
				    subject.definition.last);
	array_each(const CodeCost, row, listing->lines) {
		const Frame *frame = dict_frame(dict, row->frame);
		if (function_number(dict, row->frame) != function_number(dict, subject.frame))
			continue;
		first = MIN(first, frame->line);
		last = frame->line;
	}
	listing_crop(listing, dict, last ? MAX(first, margin + 1) - margin : 1,
		     last ? last + margin : 0);
}
