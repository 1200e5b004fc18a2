// Secrets that stand in for a user's identity.
#pragma once
#include "base/error.h"

#include <stdint.h>

typedef struct {
	char *text;
	bool is_admin;
} Token;

// Lines of "read TOKEN" or "admin TOKEN"; a token alone is read-only. Returns at least one Token.
GArray *tokens_load(const char *path, GError **err);
// Logs what makes them easy to steal or guess.
void tokens_warn(const GArray *tokens, const char *path);

// The token that an Authorization header holds, as Bearer or as a Basic password, or NULL. Takes
// the same time however much of a guess is right.
const Token *tokens_match(const GArray *tokens, const char *authorization);
