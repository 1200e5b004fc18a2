// The web UI's page and files.
#include "api/handlers.h"

#include "report/web/web_files.h"

#include <string.h>

// With Trusted Types required and none defined, no string can become markup.
#define POLICY                                                                              \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
	"require-trusted-types-for 'script'; trusted-types 'none'"

bool web_route(Request *request, Answer *answer, GError **err)
{
	const char *name = request->path[1] ? request->path + strlen(WEB_PREFIX) : "index.html";
	const char *text = web_file(name);

	if (!text)
		return missing_route(request, answer, err);
	answer_text(answer, web_content_type(name), g_string_new(text));
	answer->policy = POLICY;
	return true;
}
