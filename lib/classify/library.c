#include "classify/library.h"

#include "base/text.h"

#include <string.h>

static const struct {
	const char *libraries, *programs;
} known[LIBRARIES] = {
	[LIBRARY_C] = { "libc libc.musl-* libpthread librt libdl ld ld64 ld-linux ld-linux-* ld-musl-*",
			"[vdso]" },
	[LIBRARY_MATH] = { "libm libmvec" },
	[LIBRARY_CXX] = { "libstdc++ libc++ libc++abi libgcc_s" },
	[LIBRARY_HELPER] = { "libjemalloc libtcmalloc libtcmalloc_* libmimalloc libmimalloc-* libgomp" },
};

// "libc" of libc.so.6 or libc-2.31.so, "libgomp" of libgomp-a34b3233.so.1, and of a program its
// whole name. Caller frees.
static char *stem_of(const char *path, bool *is_shared)
{
	enum { SHORTEST_HASH = 8 };
	char *stem = g_strdup(text_basename(path));

	if (g_str_has_suffix(stem, " (deleted)"))
		*strrchr(stem, ' ') = '\0';
	char *end = strstr(stem, ".so");
	*is_shared = end && (!end[3] || end[3] == '.');
	if (!*is_shared)
		return stem;
	*end = '\0';
	char *dash = strrchr(stem, '-');
	if (!dash)
		return stem;
	size_t length = strlen(dash + 1);
	if (strspn(dash + 1, G_CSET_DIGITS ".") == length ||
	    (length >= SHORTEST_HASH && strspn(dash + 1, G_CSET_DIGITS "abcdef") == length))
		*dash = '\0';
	return stem;
}

static bool is_among(const char *patterns, const char *stem)
{
	return patterns && text_matches_glob(patterns, stem);
}

Library library_of(const char *path)
{
	bool is_shared;
	g_autofree char *stem = stem_of(path, &is_shared);

	for (Library library = 0; library < LIBRARIES; library++)
		if (is_among(is_shared ? known[library].libraries : known[library].programs, stem))
			return library;
	return LIBRARY_NONE;
}

const LanguageTraits *language_run_by(const char *path)
{
	bool is_shared;
	g_autofree char *stem = stem_of(path, &is_shared);

	each_language(traits)
		if (is_among(is_shared ? traits->libraries : traits->programs, stem))
			return traits;
	return NULL;
}
