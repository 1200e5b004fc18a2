#include "classify/frame_names.h"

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
	while (name > plain && (strchr(WORD "~", name[-1]) || name[-1] & 0x80))
		name--;
	bool is_made_up =
		strstr(function, "::operator") || g_str_has_prefix(function, "operator(") ||
		g_str_has_prefix(name, "lambda$") ||
		(name > plain && g_str_has_prefix(name, "func") && g_ascii_isdigit(name[4]));
	return *name && !g_ascii_isdigit(*name) && !is_made_up ? g_strdup(name) : NULL;
}

// Also "Lshop/Cart;::total" and "int shop.Cart.total(int)", from perf maps.
char *java_file(const char *function)
{
	static GRegex *method;
	g_autoptr(GMatchInfo) match = NULL;

	if (g_once_init_enter(&method))
		g_once_init_leave(
			&method,
			g_regex_new(
				"^(?:\\S+ )?(?:L(?=[^;]*;::))?((?:[a-z_]\\w*[./])*[A-Z]\\w*)[\\w$]*"
				"(?:\\.|;::)[\\w$<>]+(?:\\(.*)?$",
				G_REGEX_RAW, 0, NULL));
	if (!g_regex_match(method, function, 0, &match))
		return NULL;
	g_autofree char *class = g_match_info_fetch(match, 1);
	return g_strconcat(g_strdelimit(class, ".", '/'), ".java", NULL);
}

static uint32_t file_of(Dict *dict, const Frame *frame)
{
	const char *given = dict_string(dict, frame->file);
	const char *function = dict_string(dict, frame->function);

	if (frame->flags & (FRAME_KERNEL | FRAME_MARKER | FRAME_UNNAMED) || strchr(given, '/') ||
	    !strpbrk(function, ".;") || (*given && !g_str_has_suffix(given, ".java")))
		return frame->file;
	g_autofree char *derived = java_file(function);
	if (!derived)
		return frame->file;
	// A class that is not public can be in a file of any name.
	int package = strrchr(derived, '/') ? (int)(strrchr(derived, '/') + 1 - derived) : 0;
	g_autofree char *named = g_strdup_printf("%.*s%s", package, derived, given);
	return dict_add_string(dict, *given ? named : derived);
}

uint32_t *frame_files(Dict *dict)
{
	uint32_t *files = g_new0(uint32_t, dict->frames.count);

	for (uint32_t i = 1; i < dict->frames.count; i++)
		files[i] = file_of(dict, dict_frame(dict, i));
	return files;
}
