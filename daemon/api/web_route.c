// The web UI's page and files.
#include "api/handlers.h"

#include "convert/format_table.h"
#include "report/web/web_files.h"

#include <string.h>

// With Trusted Types required and none defined, no string can become markup.
#define POLICY                                                                              \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
	"require-trusted-types-for 'script'; trusted-types 'none'"

// The page's download menu, with the formats that hold everything first.
static void list_formats(GString *page)
{
	json_t *list = json_array();

	for (int is_whole = 1; is_whole >= 0; is_whole--) {
		for (const Format *const *at = formats; *at; at++) {
			const Format *format = *at;
			if (format->write && format->is_whole == is_whole)
				json_array_append_new(
					list,
					json_pack("{ss ss ss sb sb}", "name", format->name, "title",
						  format->title, "extension", format->extension,
						  "is_inline", format->is_inline, "needs_runs",
						  format->needs_runs));
		}
	}
	g_autofree char *text = json_dumps(list, JSON_COMPACT);
	g_autofree char *attribute = g_markup_printf_escaped("data-formats=\"%s\"", text);
	json_decref(list);
	g_string_replace(page, "data-formats=\"[]\"", attribute, 1);
}

bool web_route(Request *request, Answer *answer, GError **err)
{
	const char *name = request->path[1] ? request->path + strlen(WEB_PREFIX) : "index.html";
	const char *text = web_file(name);

	if (!text)
		return missing_route(request, answer, err);
	GString *body = g_string_new(text);
	if (!strcmp(name, "index.html"))
		list_formats(body);
	answer_text(answer, web_content_type(name), body);
	answer->policy = POLICY;
	return true;
}
