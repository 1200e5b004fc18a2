#include "api/handlers.h"

#include "grafana/querier.h"
#include "store/parcel.h"

#define GET "GET, HEAD"
#define MAX_CALL_BYTES 65536

// pprof shows an error's text only with this header.
static unsigned explain_to_pprof(Failure failure, Answer *answer)
{
	answer_text(answer, PLAIN_TEXT, g_string_append_c(g_string_new(failure.message), '\n'));
	answer->flag_header = "X-Go-Pprof";
	return failure.status;
}

static bool grafana_route(Request *request, Answer *answer, GError **err)
{
	ProfileRequest asked;

	return profile_request_init(&asked, api_of(request)->served, request, err) &&
	       grafana_answer(&asked, answer, err);
}

const Route api_routes[] = {
	{ "/healthz", GET, health_route, .need = NEEDS_NOTHING },
	{ "/", GET, web_route },
	{ WEB_PREFIX "*", GET, web_route },
	{ "/debug/pprof", GET, index_route },
	{ PPROF_PREFIX, GET, index_route },
	{ PPROF_PREFIX "*", GET, pprof_route, explain_to_pprof },
	{ API_PREFIX "status", GET, status_route },
	{ API_PREFIX "sources", GET, sources_route },
	{ TOKEN_PATH, GET, token_route },
	{ CHUNKS_PATH, "POST", chunks_route, NULL, MAX_PARCEL_BYTES, NEEDS_ADMIN },
	{ ZOOM_PATH, "POST", zoom_route, NULL, MAX_CALL_BYTES, NEEDS_ADMIN },
	{ API_PREFIX "*", GET, report_route },
	{ "/metrics", GET, metrics_route },
	{ "/querier.v1.QuerierService/*", "POST", grafana_route, grafana_explain, MAX_CALL_BYTES },
	{ "/settings.v1.SettingsService/*", "POST", grafana_route, grafana_explain,
	  MAX_CALL_BYTES },
	{ "/pyroscope/*", GET, grafana_route, grafana_explain },
	{ "*", GET ", POST", missing_route, NULL, MAX_CALL_BYTES },
};
