// The files that `dwell view` serves, and which of them a request is about.
#pragma once
#include "http/request.h"

// An array of ServedFile, which borrow the paths.
GArray *sources_open(char **paths, GError **err);

// Sets the request's stores, and takes source and baseline out of its parameters.
bool sources_choose(Request *request, GPtrArray *parameters, GError **err);

bool sources_route(Request *request, Answer *answer, GError **err);
