#include "sourcecode/fit.h"

#include "classify/frame_names.h"

#include <string.h>

typedef enum { FIT_UNKNOWN, FIT_ABSENT, FIT_MOVED, FIT_GOOD } Fit;

typedef struct {
	const Frame *frame; // the first
	char *name;
	GArray *definitions;
	Fit fit; // the best of its frames': optimised code can carry a helper's lines
} Function;

static void function_clear(void *function)
{
	g_free(((Function *)function)->name);
	g_clear_pointer(&((Function *)function)->definitions, g_array_unref);
}

// A compiler may name the line of a declaration, and a macro can make up a function's name.
static bool may_start_at(const Outline *outline, const char *name, uint32_t line)
{
	g_autofree char *code = outline_code(outline, line);
	size_t capitals = strspn(code, G_CSET_A_2_Z G_CSET_DIGITS "_");

	return strstr(code, name) || (capitals > 2 && code[capitals] == '(');
}

static Fit fit_of(const Outline *outline, const Function *function, const Frame *frame)
{
	if (!function->name)
		return FIT_UNKNOWN;
	array_each(const Definition, each, function->definitions)
		if (frame->start_line ?
			    frame->start_line >= each->first && frame->start_line <= each->line :
			    !frame->line ||
				    (frame->line >= each->first && frame->line <= each->last))
			return FIT_GOOD;
	if (frame->start_line && may_start_at(outline, function->name, frame->start_line))
		return FIT_GOOD;
	return function->definitions->len ? FIT_MOVED : FIT_ABSENT;
}

static GArray *judge_functions(const Outline *outline, const Dict *dict, const GArray *frames)
{
	g_autoptr(GHashTable) index = idmap_new(NULL);
	GArray *functions = array_new(Function);

	g_array_set_clear_func(functions, function_clear);
	array_each(const uint32_t, each, frames) {
		const Frame *frame = dict_frame(dict, *each);
		if (!idmap_get(index, frame->function)) {
			Function new = { frame, source_name(dict_string(dict, frame->function)) };
			new.definitions = new.name ? outline_definitions(outline, new.name) : NULL;
			idmap_add(index, frame->function, g_array_append_val(functions, new)->len);
		}
		Function *function = &g_array_index(functions, Function,
						    idmap_get(index, frame->function) - 1);
		function->fit = MAX(function->fit, fit_of(outline, function, frame));
	}
	return functions;
}

static char *line_misfit(const Outline *outline, const Dict *dict, const GArray *frames)
{
	array_each(const uint32_t, each, frames) {
		const Frame *frame = dict_frame(dict, *each);
		if (frame->line > outline_length(outline))
			return g_strdup_printf("it has no line %u", frame->line);
		// Python and Go count a string's later lines as code, and those are blanked.
		g_autofree char *text = outline_text(outline, frame->line, frame->line);
		if (frame->line > 1 && (!*g_strstrip(text) || g_str_has_prefix(text, "//")))
			return g_strdup_printf("line %u holds no code", frame->line);
	}
	return NULL;
}

char *source_misfit(const Outline *outline, const Dict *dict, const GArray *frames,
		    bool *is_namesake)
{
	g_autoptr(GArray) functions = judge_functions(outline, dict, frames);
	const Function *worst[FIT_GOOD + 1] = {};

	array_each(const Function, function, functions)
		worst[function->fit] = worst[function->fit] ?: function;
	*is_namesake = worst[FIT_ABSENT] && !worst[FIT_MOVED] && !worst[FIT_GOOD];
	if (*is_namesake)
		return g_strdup_printf("it does not define %.100s", worst[FIT_ABSENT]->name);
	if (!worst[FIT_MOVED])
		return line_misfit(outline, dict, frames);
	const Frame *frame = worst[FIT_MOVED]->frame;
	return g_strdup_printf("%.100s was at line %u, and is now at %u", worst[FIT_MOVED]->name,
			       frame->start_line ?: frame->line,
			       g_array_index(worst[FIT_MOVED]->definitions, Definition, 0).line);
}
