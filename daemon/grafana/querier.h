// What Grafana's Pyroscope data source and Profiles Drilldown ask for.
#pragma once
#include "http/request.h"

bool grafana_route(Request *request, Answer *answer, GError **err);
