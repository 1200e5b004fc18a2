#include "http/route.h"

#include "base/text.h"

// Bytes, not characters: a path need not be UTF-8.
static bool fits(const char *pattern, const char *path)
{
	size_t length = strcspn(pattern, "*");
	return !strncmp(pattern, path, length) && (pattern[length] || !path[length]);
}

const Route *route_find(const Route *routes, const char *path)
{
	const Route *route = routes;

	while (!fits(route->pattern, path))
		route++;
	return route;
}

unsigned route_error(const Route *route, const GError *error, Answer *answer)
{
	static const struct {
		unsigned status;
		const char *code;
	} kinds[] = {
		[ERROR_FAILED] = { 500, "internal" },
		[ERROR_USAGE] = { 400, "invalid_argument" },
		[ERROR_DENIED] = { 403, "permission_denied" },
		[ERROR_NOT_FOUND] = { 404, "not_found" },
		[ERROR_BAD_METHOD] = { 405, "method_not_allowed" },
		[ERROR_UNAVAILABLE] = { 503, "unavailable" },
		[ERROR_TIMEOUT] = { 504, "deadline_exceeded" },
		[ERROR_UNAUTHENTICATED] = { 401, "unauthenticated" },
		[ERROR_TOO_LARGE] = { 413, "resource_exhausted" },
		[ERROR_UNIMPLEMENTED] = { 501, "unimplemented" },
		[ERROR_DAMAGED] = { 500, "internal" },
	};
	g_autofree char *message = text_safe(error->message, 0);
	Failure failure = { kinds[error_code(error)].status, kinds[error_code(error)].code,
			    message };

	answer_clear(answer);
	if (route->explain)
		return route->explain(failure, answer);
	answer_json(answer,
		    json_pack("{s{ss ss}}", "error", "code", failure.code, "message", message));
	return failure.status;
}
