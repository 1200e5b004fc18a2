#include "profiles/viewed_files.h"

#include "base/text.h"
#include "convert/import.h"

#include <string.h>

static void file_clear(void *pointer)
{
	ViewedFile *file = pointer;

	g_free(file->name);
	store_close(file->store);
}

static const ViewedFile *find(const GArray *files, const char *name)
{
	array_each(const ViewedFile, file, files)
		if (!strcmp(file->name, name))
			return file;
	return NULL;
}

// The file's own name, or its whole path if another has that name too.
static const char *plain_name(char **paths, const char *path)
{
	for (char **other = paths; *other; other++)
		if (strcmp(*other, path) != 0 &&
		    !strcmp(text_basename(*other), text_basename(path)))
			return path;
	return text_basename(path);
}

static char *unique_name(const GArray *files, const char *wanted)
{
	g_autofree char *valid = g_utf8_make_valid(wanted, -1);
	char *name = g_strdup(valid);

	for (int number = 2; find(files, name); number++) {
		g_free(name);
		name = g_strdup_printf("%s (%d)", valid, number);
	}
	return name;
}

GArray *viewed_files_open(char **paths, GError **err)
{
	g_autoptr(GArray) files = array_new(ViewedFile);

	g_array_set_clear_func(files, file_clear);
	for (char **path = paths; *path; path++) {
		bool has_times;
		Store *store = import_open(*path, &has_times, err);
		if (!store)
			return NULL;
		ViewedFile file = { unique_name(files, plain_name(paths, *path)), *path, store,
				    has_times };
		g_array_append_val(files, file);
	}
	return g_steal_pointer(&files);
}

Store *viewed_files_store(const GArray *files, const char *parameter, const char *name,
			  GError **err)
{
	if (!files)
		return fail_null(
			err, ERROR_USAGE,
			"%s: names a file of `dwell view`, and this is a daemon; leave it out",
			parameter);
	const ViewedFile *file = find(files, name);
	return file ? file->store :
		      fail_null(err, ERROR_NOT_FOUND,
				"%s: no file here is named \"%.100s\"; /api/v1/sources lists them",
				parameter, name);
}
