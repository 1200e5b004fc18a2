// The routes that answer a query: reports and pprof.
#pragma once
#include "http/request.h"

#define API_PREFIX "/api/v1/"
#define PPROF_PREFIX "/debug/pprof/"

bool report_route(Request *request, Answer *answer, GError **err);
bool pprof_route(Request *request, Answer *answer, GError **err);
bool index_route(Request *request, Answer *answer, GError **err);
bool missing_route(Request *request, Answer *answer, GError **err);
