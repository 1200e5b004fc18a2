#include "http/routes.h"

#include "base/text.h"
#include "grafana/querier.h"
#include "http/intake.h"
#include "http/queries.h"
#include "http/status.h"
#include "http/token_route.h"
#include "http/viewed_files.h"
#include "http/web.h"
#include "push/metrics.h"
#include "store/parcel.h"
#include "zoom/route.h"

#define GET "GET, HEAD"
#define MAX_CALL_BYTES 65536

static const Route routes[] = {
	{ "/healthz", GET, health_route, .need = NEEDS_NOTHING },
	{ "/", GET, web_route },
	{ WEB_PREFIX "*", GET, web_route },
	{ "/debug/pprof", GET, index_route },
	{ PPROF_PREFIX, GET, index_route },
	{ PPROF_PREFIX "*", GET, pprof_route, DIALECT_PPROF },
	{ API_PREFIX "status", GET, status_route },
	{ API_PREFIX "sources", GET, viewed_files_route },
	{ TOKEN_PATH, GET, token_route },
	{ INTAKE_PATH, "POST", intake_route, DIALECT_API, MAX_PARCEL_BYTES, NEEDS_ADMIN },
	{ ZOOM_PATH, "POST", zoom_route, DIALECT_API, MAX_CALL_BYTES, NEEDS_ADMIN },
	{ API_PREFIX "*", GET, report_route },
	{ "/metrics", GET, metrics_route },
	{ "/querier.v1.QuerierService/*", "POST", grafana_route, DIALECT_CONNECT, MAX_CALL_BYTES },
	{ "/settings.v1.SettingsService/*", "POST", grafana_route, DIALECT_CONNECT,
	  MAX_CALL_BYTES },
	{ "/pyroscope/*", GET, grafana_route, DIALECT_CONNECT },
	{ "*", GET ", POST", missing_route, DIALECT_API, MAX_CALL_BYTES },
};

// Bytes, not characters: a path need not be UTF-8.
static bool fits(const char *pattern, const char *path)
{
	size_t length = strcspn(pattern, "*");
	return !strncmp(pattern, path, length) && (pattern[length] || !path[length]);
}

const Route *route_find(const char *path)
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
	enum { CONNECT_EXHAUSTED = 429 };
	g_autofree char *message = text_safe(error->message, 0);
	ErrorCode code = error_code(error);

	answer_clear(answer);
	if (route->dialect == DIALECT_PPROF) {
		answer_text(answer, PLAIN_TEXT, g_string_append_c(g_string_new(message), '\n'));
		return kinds[code].status;
	}
	json_t *json = json_pack("{ss ss}", "code", kinds[code].code, "message", message);
	answer_json(answer,
		    route->dialect == DIALECT_API ? json_pack("{so}", "error", json) : json);
	return route->dialect == DIALECT_CONNECT && code == ERROR_TOO_LARGE ? CONNECT_EXHAUSTED :
									      kinds[code].status;
}
