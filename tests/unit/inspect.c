#include "inspect.h"

#include "elf/image.h"
#include "test.h"

#include <fcntl.h>

static int open_debug(void *context, const Binary *binary, const char *path)
{
	const Inspector *inspector = context;

	if (inspector->hidden && g_pattern_match_simple(inspector->hidden, path))
		return -1;
	return open(inspector->swapped && g_str_has_suffix(path, ".dwo") ? inspector->swapped :
									   path,
		    O_RDONLY | O_CLOEXEC);
}

Inspector *inspector_new(const char *path)
{
	g_autofree char *relative = workload_path("..");
	g_autofree char *build = g_canonicalize_filename(relative, NULL);
	Inspector *inspector = g_new0(Inspector, 1);

	inspector->path = g_canonicalize_filename(path, build);
	inspector->binaries = binaries_new();
	inspector->symbolizer = symbolizer_new(inspector->binaries, open_debug, inspector);
	inspector->binary = binaries_add(inspector->binaries,
					 open(inspector->path, O_RDONLY | O_CLOEXEC),
					 inspector->path, 0);
	g_assert_cmpint(inspector->binary->fd, >=, 0);
	return inspector;
}

void inspector_free(Inspector *inspector)
{
	binary_unref(inspector->binary);
	symbolizer_free(inspector->symbolizer);
	binaries_free(inspector->binaries);
	g_free(inspector->path);
	g_free(inspector);
}

static Image *open_image(const Inspector *inspector)
{
	return image_open(open(inspector->path, O_RDONLY | O_CLOEXEC), NULL);
}

uint64_t inspector_find(const Inspector *inspector, const char *function, const char *pattern)
{
	g_autofree char *command = g_strdup_printf("objdump --disassemble='%s' '%s'", function,
						   inspector->path);
	g_autoptr(Image) image = open_image(inspector);
	g_autofree char *listing = NULL;
	uint64_t offset;

	g_assert_true(g_spawn_command_line_sync(command, &listing, NULL, NULL, NULL));
	g_auto(GStrv) lines = g_strsplit(listing, "\n", 0);
	for (char **line = lines; *line; line++)
		if (g_pattern_match_simple(pattern, *line) &&
		    image_offset(image, g_ascii_strtoull(*line, NULL, 16), &offset))
			return offset;
	g_error("no %s in %s of %s", pattern, function, inspector->path);
}

void inspector_code(const Inspector *inspector, uint64_t *start, uint64_t *end)
{
	g_autoptr(Image) image = open_image(inspector);
	GElf_Shdr text;

	g_assert_nonnull(image_section(image, ".text", &text));
	*start = text.sh_offset;
	*end = text.sh_offset + text.sh_size;
}

char *inspector_listing(Inspector *inspector, uint64_t step, size_t *inlined)
{
	g_autoptr(GArray) offsets = array_new(uint64_t);
	g_autoptr(Dict) dict = dict_new();
	GString *text = g_string_new(NULL);
	uint64_t at, end;

	for (inspector_code(inspector, &at, &end); at < end; at += step)
		g_array_append_val(offsets, at);
	symbolizer_prepare(inspector->symbolizer, inspector->binary, offsets);
	*inlined = 0;
	array_each(const uint64_t, offset, offsets) {
		uint32_t stack = symbolizer_add_frames(inspector->symbolizer, inspector->binary,
						       *offset, dict, 0);
		for (; stack; stack = dict_stack(dict, stack)->parent) {
			const Frame *frame = dict_frame(dict, dict_stack(dict, stack)->frame);
			*inlined += !!(frame->flags & FRAME_INLINED);
			g_string_append_printf(text, "%s %s:%u/%u\n",
					       frame->flags & FRAME_UNNAMED ?
						       "?" :
						       dict_string(dict, frame->function),
					       dict_string(dict, frame->file), frame->line,
					       frame->start_line);
		}
	}
	return g_string_free(text, FALSE);
}

static const Frame *outermost(Inspector *inspector, uint64_t offset, uint64_t caller, Dict *dict)
{
	g_autoptr(GArray) offsets = array_new(uint64_t);
	Symbolizer *symbolizer = inspector->symbolizer;

	g_array_append_vals(offsets, (uint64_t[]){ offset, caller }, caller ? 2 : 1);
	symbolizer_prepare(symbolizer, inspector->binary, offsets);
	uint32_t stack = caller ? symbolizer_add_called_frames(symbolizer, inspector->binary,
							       offset, caller, dict, 0) :
				  symbolizer_add_frames(symbolizer, inspector->binary, offset, dict,
							0);
	while (dict_stack(dict, stack)->parent)
		stack = dict_stack(dict, stack)->parent;
	return dict_frame(dict, dict_stack(dict, stack)->frame);
}

char *inspector_name(Inspector *inspector, uint64_t offset, uint64_t caller)
{
	g_autoptr(Dict) dict = dict_new();
	return g_strdup(dict_string(dict, outermost(inspector, offset, caller, dict)->function));
}

Language inspector_language(Inspector *inspector, uint64_t offset)
{
	g_autoptr(Dict) dict = dict_new();
	return outermost(inspector, offset, 0, dict)->language;
}

char *inspector_problem(Inspector *inspector, uint64_t offset)
{
	g_autoptr(Dict) dict = dict_new();
	uint32_t module = outermost(inspector, offset, 0, dict)->module;

	return g_strdup(dict_string(dict, dict_module(dict, module)->problem));
}

void assert_same_lines(const char *found, const char *expected)
{
	size_t line = 0;

	for (size_t at = 0; found[at] == expected[at]; at++) {
		if (!found[at])
			return;
		line = found[at] == '\n' ? at + 1 : line;
	}
	g_error("found:\n%.400s\nexpected:\n%.400s", found + line, expected + line);
}
