// The files that `dwell view` serves, and which of them a request is about.
#pragma once
#include "http/request.h"

// An array of ServedFile, which borrow the paths.
GArray *viewed_files_open(char **paths, GError **err);

// Sets the request's stores, and takes source and baseline out of its parameters.
bool viewed_files_choose(Request *request, GPtrArray *parameters, GError **err);

bool viewed_files_route(Request *request, Answer *answer, GError **err);
