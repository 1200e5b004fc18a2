#pragma once
#include "http/request.h"

#define ZOOM_PATH "/api/v1/zoom"

bool zoom_route(Request *request, Answer *answer, GError **err);
