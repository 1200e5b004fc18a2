#include "elf/debug_paths.h"

#include "base/text.h"

#include <string.h>

#define DEBUG_ROOT "/usr/lib/debug"

bool is_build_id(const char *text)
{
	size_t length = strspn(text, "0123456789abcdef");
	return length >= 4 && length <= 128 && !text[length];
}

char **debug_paths(const char *file, const char *build_id, const char *link)
{
	g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
	g_autofree char *directory = g_path_get_dirname(file);
	const char *const formats[][2] = { { "", "" }, { "", "/.debug" }, { DEBUG_ROOT, "" } };

	if (is_build_id(build_id)) {
		g_autofree char *path = g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug",
							build_id, build_id + 2);
		g_strv_builder_add(paths, path);
	}
	if (link[0] == '/')
		g_strv_builder_add(paths, link);
	for (size_t i = 0; *link && link[0] != '/' && file[0] == '/' && i < G_N_ELEMENTS(formats);
	     i++) {
		g_autofree char *path = g_strconcat(formats[i][0], directory, formats[i][1], "/",
						    link, NULL);
		if (strcmp(path, file) != 0)
			g_strv_builder_add(paths, path);
	}
	if (is_build_id(build_id)) {
		g_autofree char *path = g_strconcat(ON_SERVER, build_id, NULL);
		g_strv_builder_add(paths, path);
	}
	return g_strv_builder_end(paths);
}

// Takes path.
static void add_once(GPtrArray *paths, char *path)
{
	if (path[0] == '/' && !g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
		g_ptr_array_add(paths, path);
	else
		g_free(path);
}

char **split_paths(const char *file, const char *debug_file, const char *directory,
		   const char *name)
{
	g_autofree char *home = g_path_get_dirname(file);
	GPtrArray *paths = g_ptr_array_new();

	add_once(paths, g_strconcat(file, ".dwp", NULL));
	if (debug_file) {
		g_autofree char *beside = g_path_get_dirname(debug_file);
		add_once(paths, g_strconcat(debug_file, ".dwp", NULL));
		add_once(paths, g_strconcat(beside, "/", text_basename(file), ".dwp", NULL));
	}
	if (file[0] == '/')
		add_once(paths, g_strconcat(DEBUG_ROOT, file, ".dwp", NULL));
	if (name[0] == '/')
		add_once(paths, g_strdup(name));
	else if (directory[0] == '/')
		add_once(paths, g_build_filename(directory, name, NULL));
	else
		add_once(paths, g_build_filename(home, directory, name, NULL));
	// The build's folder may have been moved, or the files shipped beside the binary.
	if (name[0] != '/')
		add_once(paths, g_build_filename(home, name, NULL));
	add_once(paths, g_build_filename(home, text_basename(name), NULL));
	g_ptr_array_add(paths, NULL);
	return (char **)g_ptr_array_free(paths, FALSE);
}
