#include "elf/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// Only known suffixes, because a dot is part of the name in some languages.
static void cut_suffix(char *name)
{
	static const char *const suffixes[] = { "cold",	      "isra",	"part",
						"constprop",  "llvm",	"lto_priv",
						"localalias", "__uniq", "specialized" };

	for (char *dot = strchr(name + 1, '.'); dot; dot = strchr(dot + 1, '.')) {
		for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
			size_t length = strlen(suffixes[i]);
			if (strncmp(dot + 1, suffixes[i], length) != 0)
				continue;
			const char *rest = dot + 1 + length;
			if (!*rest || (*rest == '.' && (g_ascii_isdigit(rest[1]) || i == 0))) {
				*dot = '\0';
				return;
			}
		}
	}
}

bool is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

char *demangle(const char *symbol)
{
	const char *version = strchr(symbol, '@');
	bool is_plt = version && !strcmp(version, "@plt");
	g_autofree char *name = g_strndup(symbol,
					  version ? (size_t)(version - symbol) : strlen(symbol));

	if (*name)
		cut_suffix(name);
	// Automatic style tries Rust first, whose older names are valid C++ as well.
	char *plain = is_mangled(name) ? cplus_demangle(name, DMGL_AUTO | DMGL_ANSI) : NULL;
	char *result = g_strconcat(plain ?: name, is_plt ? "@plt" : "", NULL);
	free(plain);
	return result;
}
