#include "classify/library.h"

#include "base/text.h"

#include <string.h>

static const struct {
	Library library;
	const char *shared, *programs;
} known[] = {
	{ LIBRARY_C,
	  "libc libc.musl-* libpthread librt libdl ld ld64 ld-linux ld-linux-* ld-musl-*",
	  "[vdso]" },
	{ LIBRARY_MATH, "libm libmvec", "" },
	{ LIBRARY_CXX, "libstdc++ libc++ libc++abi libgcc_s", "" },
	{ LIBRARY_RUST, "libstd", "" },
	{ LIBRARY_HELPER, "libjemalloc libtcmalloc libtcmalloc_* libmimalloc libmimalloc-* libgomp",
	  "" },
	{ LIBRARY_PYTHON, "libpython3 libpython3.*",
	  "python python3 python3.? python3.?? python3.??t python3.??d python3.?m" },
	{ LIBRARY_JVM, "libjvm libjli libjava", "" },
	{ LIBRARY_NODE, "libnode", "node nodejs" },
};

// "libc" of libc.so.6 or libc-2.31.so, "libgomp" of libgomp-a34b3233.so.1; NULL for a program.
static char *shared_stem(const char *name)
{
	enum { SHORTEST_HASH = 8 };
	const char *end = strstr(name, ".so");

	if (!end || (end[3] && end[3] != '.'))
		return NULL;
	char *stem = g_strndup(name, end - name), *dash = strrchr(stem, '-');
	if (!dash)
		return stem;
	size_t length = strlen(dash + 1);
	if (strspn(dash + 1, G_CSET_DIGITS ".") == length ||
	    (length >= SHORTEST_HASH && strspn(dash + 1, G_CSET_DIGITS "abcdef") == length))
		*dash = '\0';
	return stem;
}

Library library_of(const char *path)
{
	g_autofree char *name = g_strdup(text_basename(path));

	if (g_str_has_suffix(name, " (deleted)"))
		*strrchr(name, ' ') = '\0';
	g_autofree char *stem = shared_stem(name);
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		if (stem ? text_matches_glob(known[i].shared, stem) :
			   text_matches_glob(known[i].programs, name))
			return known[i].library;
	return LIBRARY_NONE;
}
