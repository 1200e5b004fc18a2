#include "classify/frame_names.h"

#include "classify/known_languages.h"

#include <string.h>

#define WORD G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_$"

// Without parameters, template arguments and Go's receivers.
static char *without_brackets(const char *function)
{
	GString *plain = g_string_new(NULL);
	int depth = 0;

	for (const char *at = function; *at; at++) {
		if (strchr("<([", *at))
			depth++;
		else if (strchr(">)]", *at))
			depth -= depth > 0;
		else if (!depth)
			g_string_append_c(plain, *at);
	}
	return g_strchomp(g_string_free(plain, FALSE));
}

static void cut_compilers_suffix(char *name)
{
	static const char *const suffixes[] = { ".constprop.", ".isra.", ".part.",
						".lto_priv.",  ".llvm.", ".cold." };

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		char *at = strstr(name, suffixes[i]);
		if (at && g_ascii_isdigit(at[strlen(suffixes[i])]))
			*at = '\0';
	}
	if (g_str_has_suffix(name, ".cold") || g_str_has_suffix(name, " const"))
		*(strrchr(name, ' ') ?: strrchr(name, '.')) = '\0';
}

char *source_name(const char *function)
{
	g_autofree char *plain = without_brackets(function);

	cut_compilers_suffix(plain);
	char *name = strchr(plain, '\0');
	name -= name > plain && strchr("?!", name[-1]); // as Ruby's may end
	while (name > plain && (strchr(WORD "~", name[-1]) || name[-1] & 0x80))
		name--;
	bool is_made_up =
		strstr(function, "::operator") || g_str_has_prefix(function, "operator(") ||
		g_str_has_prefix(name, "lambda$") || g_str_has_prefix(function, "block ") ||
		(name > plain && g_str_has_prefix(name, "func") && g_ascii_isdigit(name[4]));
	return *name && !g_ascii_isdigit(*name) && !is_made_up ? g_strdup(name) : NULL;
}

char *source_path(const char *function, const char *given, Language language)
{
	char *path = NULL;

	each_language(traits)
		if (!path && traits->source_path && (!language || language == traits->language))
			path = traits->source_path(function, given);
	return path;
}

static uint32_t file_of(Dict *dict, const Frame *frame)
{
	const char *given = dict_string(dict, frame->file);

	if (frame->flags & (FRAME_KERNEL | FRAME_MARKER | FRAME_UNNAMED) || strchr(given, '/'))
		return frame->file;
	g_autofree char *path = source_path(dict_string(dict, frame->function), given,
					    frame->language);
	return path ? dict_add_string(dict, path) : frame->file;
}

uint32_t *frame_files(Dict *dict)
{
	uint32_t *files = g_new0(uint32_t, dict->frames.count);

	for (uint32_t i = 1; i < dict->frames.count; i++)
		files[i] = file_of(dict, dict_frame(dict, i));
	return files;
}
