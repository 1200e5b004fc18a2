// The web UI's page and files.
#pragma once
#include "http/request.h"

#define WEB_PREFIX "/ui/"

bool web_route(Request *request, Answer *answer, GError **err);
