#include "report/web/web_files.h"

#include <glib.h>

const WebFile web_files[] = {
#include <web_files.inc>
	{ NULL },
};

const char *web_file(const char *name)
{
	const WebFile *file = web_files;

	while (file->name && !g_str_equal(file->name, name))
		file++;
	return file->text;
}

const char *web_content_type(const char *name)
{
	return g_str_has_suffix(name, ".js")  ? "text/javascript;charset=utf-8" :
	       g_str_has_suffix(name, ".css") ? "text/css;charset=utf-8" :
	       g_str_has_suffix(name, ".svg") ? "image/svg+xml" :
						"text/html;charset=utf-8";
}
