// Tokens that stand for one local user, for reading through a proxy or a tunnel. They are signed
// rather than stored, and so end with the process that gave them out.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define USER_TOKEN_DAYS 7

typedef struct {
	uint8_t bytes[32];
} SigningKey;

SigningKey signing_key_new(void);

// now_ns is on a clock that is never set.
char *user_token_new(const SigningKey *key, uint32_t uid, int64_t now_ns);
// Whether it has the form of one, good or not.
bool is_user_token(const char *text);
bool user_token_check(const SigningKey *key, const char *text, int64_t now_ns, uint32_t *uid);
