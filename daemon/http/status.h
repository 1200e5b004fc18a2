// The daemon about itself.
#pragma once
#include "http/request.h"

bool status_route(Request *request, Answer *answer, GError **err);
bool health_route(Request *request, Answer *answer, GError **err);
