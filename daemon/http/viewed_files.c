#include "http/viewed_files.h"

#include "formats/import.h"
#include "report/parts.h"

#include <string.h>

static void file_clear(void *pointer)
{
	ServedFile *file = pointer;

	g_free(file->name);
	store_close(file->store);
}

static const ServedFile *find(const GArray *files, const char *name)
{
	array_each(const ServedFile, file, files)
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
	g_autoptr(GArray) files = array_new(ServedFile);

	g_array_set_clear_func(files, file_clear);
	for (char **path = paths; *path; path++) {
		bool has_times;
		Store *store = import_open(*path, &has_times, err);
		if (!store)
			return NULL;
		ServedFile file = { unique_name(files, plain_name(paths, *path)), *path, store,
				    has_times };
		g_array_append_val(files, file);
	}
	return g_steal_pointer(&files);
}

static Store *store_named(const GArray *files, const char *parameter, const char *name,
			  GError **err)
{
	if (!files)
		return fail_null(
			err, ERROR_USAGE,
			"%s: names a file of `dwell view`, and this is a daemon; leave it out",
			parameter);
	const ServedFile *file = find(files, name);
	return file ? file->store :
		      fail_null(err, ERROR_NOT_FOUND,
				"%s: no file here is named \"%.100s\"; /api/v1/sources lists them",
				parameter, name);
}

bool viewed_files_choose(Request *request, GPtrArray *parameters, GError **err)
{
	request->store = request->service->sink->store;
	for (guint i = 0; i < parameters->len;) {
		const char *name = parameters->pdata[i];
		Store **store = !strcmp(name, "source")	  ? &request->store :
				!strcmp(name, "baseline") ? &request->baseline_store :
							    NULL;
		if (!store) {
			i += 2;
			continue;
		}
		*store = store_named(request->service->files, name, parameters->pdata[i + 1], err);
		if (!*store)
			return false;
		g_ptr_array_remove_range(parameters, i, 2);
	}
	return true;
}

static json_t *file_json(const ServedFile *file)
{
	g_autofree char *path = g_utf8_make_valid(file->path, -1);
	Span span = {};
	bool known = file->has_times && store_span(file->store, &span, NULL) && span.end_ns;

	return json_pack("{ss ss so so}", "name", file->name, "path", path, "start",
			 known ? json_instant(span.start_ns) : json_null(), "end",
			 known ? json_instant(span.end_ns) : json_null());
}

bool viewed_files_route(Request *request, Answer *answer, GError **err)
{
	json_t *list = json_array();

	if (request->service->files)
		array_each(const ServedFile, file, request->service->files)
			json_array_append_new(list, file_json(file));
	answer_json(answer, json_pack("{so}", "sources", list));
	return true;
}
