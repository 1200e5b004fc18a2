// Takes in what `dwell record --to` sends.
#pragma once
#include "http/request.h"

#define INTAKE_PATH "/api/v1/chunks"

bool intake_route(Request *request, Answer *answer, GError **err);
