#include "zoom/match.h"

#include "elf/demangle.h"

#include <libiberty/demangle.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct Pattern {
	char *typed;
	char *bare;
	bool has_arguments; // of a template or of a call, which then have to match
};

// Without spaces and Go's (*), and unless keep_arguments, without what stands in <> or [].
static char *bare_name(const char *name, bool keep_arguments)
{
	GString *bare = g_string_new(NULL);
	int depth = 0;

	// The operators have brackets that do not pair up, and Rust starts with <Type as Trait>.
	keep_arguments |= strstr(name, "operator") || name[0] == '<';
	for (const char *at = name; *at; at++) {
		depth += !keep_arguments && strchr("<[", *at);
		if (g_str_has_prefix(at, "(*") && strstr(at, ")."))
			at++;
		else if (!depth && *at != ' ' && !g_str_has_prefix(at, ")."))
			g_string_append_c(bare, *at);
		depth -= depth && strchr(">]", *at);
	}
	return g_string_free(bare, FALSE);
}

Pattern *pattern_new(const char *typed)
{
	Pattern pattern = { g_strstrip(g_strdup(typed)) };

	// A profile names the stub through which a library's function is called.
	if (g_str_has_suffix(pattern.typed, "@plt"))
		*strrchr(pattern.typed, '@') = '\0';
	pattern.bare = bare_name(pattern.typed, true);
	pattern.has_arguments = strpbrk(pattern.bare, "<[(");
	return g_memdup2(&pattern, sizeof(pattern));
}

void pattern_free(Pattern *pattern)
{
	g_free(pattern->typed);
	g_free(pattern->bare);
	g_free(pattern);
}

char *full_name(const char *symbol)
{
	bool is_mangled = g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
	char *plain = is_mangled ? cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI | DMGL_PARAMS) :
				   NULL;
	char *name = g_strdup(plain ?: symbol);

	free(plain);
	return name;
}

static bool ends_with_scope(const Pattern *pattern, const char *name)
{
	g_autofree char *bare = bare_name(name, pattern->has_arguments);
	size_t before = strlen(bare) - strlen(pattern->bare);

	return g_str_has_suffix(bare, pattern->bare) &&
	       (!before || strchr(":./", bare[before - 1]));
}

Match pattern_match(const Pattern *pattern, const char *symbol)
{
	g_autofree char *name = demangle(symbol);

	if (!*pattern->bare)
		return MATCH_NONE;
	if (!strcmp(symbol, pattern->typed) || !strcmp(name, pattern->typed))
		return MATCH_EXACT;
	if (ends_with_scope(pattern, name))
		return MATCH_SCOPED;
	if (strchr(pattern->bare, '(')) {
		g_autofree char *full = full_name(symbol);
		g_autofree char *empty = g_strconcat(name, "()", NULL);
		if (ends_with_scope(pattern, strchr(full, '(') ? full : empty))
			return MATCH_SCOPED;
	}
	return strcasestr(name, pattern->typed) ? MATCH_PART : MATCH_NONE;
}
