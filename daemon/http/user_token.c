#include "http/user_token.h"

#include "base/clock.h"
#include "http/tokens.h"

#include <sys/random.h>

#define PREFIX "dwell-user-"
#define SIGNATURE_DIGITS 32

SigningKey signing_key_new(void)
{
	SigningKey key;

	if (getentropy(key.bytes, sizeof(key.bytes)))
		g_error("the kernel gives no random bytes");
	return key;
}

static char *sign(const SigningKey *key, uint32_t uid, int64_t end_s)
{
	g_autofree char *claim = g_strdup_printf(PREFIX "%u-%" G_GINT64_FORMAT, uid, end_s);
	g_autofree char *signature = g_compute_hmac_for_string(G_CHECKSUM_SHA256, key->bytes,
							       sizeof(key->bytes), claim, -1);

	return g_strdup_printf("%s-%.*s", claim, SIGNATURE_DIGITS, signature);
}

char *user_token_new(const SigningKey *key, uint32_t uid, int64_t now_ns)
{
	return sign(key, uid, (now_ns + USER_TOKEN_DAYS * (24 * HOUR)) / SECOND);
}

bool is_user_token(const char *text)
{
	return g_str_has_prefix(text, PREFIX);
}

bool user_token_check(const SigningKey *key, const char *text, int64_t now_ns, uint32_t *uid)
{
	char *rest;

	if (!is_user_token(text))
		return false;
	*uid = g_ascii_strtoull(text + strlen(PREFIX), &rest, 10);
	int64_t end_s = *rest ? g_ascii_strtoll(rest + 1, NULL, 10) : 0;
	g_autofree char *right = sign(key, *uid, end_s);
	return tokens_are_equal(right, text) && now_ns / SECOND < end_s;
}
