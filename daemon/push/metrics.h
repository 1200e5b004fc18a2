// /metrics, in Prometheus's text format.
#pragma once
#include "http/request.h"

Meters *meters_new(void);
void meters_free(Meters *meters);
// The chunk's times are monotonic.
void meters_add(Meters *meters, const Profile *chunk);

bool metrics_route(Request *request, Answer *answer, GError **err);
