#include "incident/kept.h"

#include "store/excerpt.h"

#include <glib/gstdio.h>
#include <inttypes.h>

#define NAME_FORMAT "%019" PRId64 "-%019" PRId64 ".dwell"

static int by_name(const void *left, const void *right)
{
	return g_strcmp0(*(const char *const *)left, *(const char *const *)right);
}

// Their names, the oldest first.
static GPtrArray *list(const char *folder)
{
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	const char *name;

	while (dir && (name = g_dir_read_name(dir)))
		if (g_regex_match_simple("^\\d{19}-\\d{19}\\.dwell$", name, 0, 0))
			g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_sort(names, by_name);
	return names;
}

char *kept_find(const char *folder, Span window)
{
	g_autoptr(GPtrArray) names = list(folder);

	for (guint i = 0; i < names->len; i++) {
		char *dash;
		if (g_ascii_strtoll(names->pdata[i], &dash, 10) <= window.start_ns &&
		    g_ascii_strtoll(dash + 1, NULL, 10) >= window.end_ns)
			return g_build_filename(folder, names->pdata[i], NULL);
	}
	return NULL;
}

bool kept_add(const char *folder, Store *history, Span window, GError **err)
{
	g_autofree char *known = kept_find(folder, window);
	g_autofree char *path = g_strdup_printf("%s/" NAME_FORMAT, folder, window.start_ns,
						window.end_ns);
	g_autoptr(Query) everything = query_new();

	if (known)
		return true;
	everything->detail = DETAIL_FULL;
	g_autoptr(Profile) profile = store_load(history, window, everything, err);
	g_autoptr(GBytes) bytes = profile ? excerpt_write(profile) : NULL;
	return bytes && g_file_set_contents(path, g_bytes_get_data(bytes, NULL),
					    (gssize)g_bytes_get_size(bytes), err);
}

uint64_t kept_trim(const char *folder, uint64_t max_bytes)
{
	g_autoptr(GPtrArray) names = list(folder);
	uint64_t bytes = 0;

	for (guint i = names->len; i-- > 0;) {
		g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
		GStatBuf status;
		if (!g_stat(path, &status) &&
		    (bytes + status.st_size <= max_bytes || g_unlink(path)))
			bytes += status.st_size;
	}
	return bytes;
}
