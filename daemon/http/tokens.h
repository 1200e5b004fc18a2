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

// What an Authorization header holds, as Bearer or as a Basic password; otherwise, and for NULL,
// "".
char *token_offered(const char *authorization);
// These take the same time however much of a guess is right. tokens can be NULL.
bool tokens_are_equal(const char *a, const char *b);
const Token *tokens_match(const GArray *tokens, const char *offered);
