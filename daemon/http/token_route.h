// Gives a local user a token with their own rights to read.
#pragma once
#include "http/request.h"

#define TOKEN_PATH "/api/v1/token"

bool token_route(Request *request, Answer *answer, GError **err);
