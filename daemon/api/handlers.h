// What answers each of api.c's routes.
#pragma once
#include "api/api.h"

#define WEB_PREFIX "/ui/"

RouteHandler report_route, pprof_route, index_route, missing_route, status_route, health_route,
	sources_route, token_route, chunks_route, zoom_route, metrics_route, web_route;

static inline const Api *api_of(const Request *request)
{
	return request->context;
}
