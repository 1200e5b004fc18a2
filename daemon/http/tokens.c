#include "http/tokens.h"

#include "base/intern.h"
#include "base/text.h"
#include "common/log.h"

#include <string.h>
#include <sys/stat.h>

#define MAX_FILE_BYTES 65536
#define MAX_TOKENS 64
#define MAX_TOKEN_BYTES 512
#define SHORT_TOKEN_BYTES 16
#define MAKE_ONE "make one with: echo read $(head -c 24 /dev/urandom | base64)"

static void clear_token(void *token)
{
	g_free(((Token *)token)->text);
}

static bool is_role(const char *word)
{
	return !strcmp(word, "read") || !strcmp(word, "admin");
}

// No message repeats a word of the line, which may be the secret.
static bool read_line(GArray *tokens, char *line, GError **err)
{
	g_auto(GStrv) words = g_regex_split_simple("[ \t]+", g_strstrip(line), 0, 0);
	guint count = 0;

	while (words[count] && words[count][0] != '#')
		count++;
	if (!count)
		return true;
	const char *text = words[count - 1];
	if (count > 2 || (count == 2) != is_role(words[0]) || is_role(text))
		return fail(err, ERROR_USAGE, "expected `read TOKEN` or `admin TOKEN`");
	if (strlen(text) > MAX_TOKEN_BYTES || !g_regex_match_simple("^[!-~]+$", text, 0, 0))
		return fail(err, ERROR_USAGE, "a token is at most %d printable ASCII characters",
			    MAX_TOKEN_BYTES);
	if (tokens->len == MAX_TOKENS)
		return fail(err, ERROR_USAGE, "more than %d tokens; remove some", MAX_TOKENS);
	array_each(const Token, token, tokens)
		if (!strcmp(token->text, text))
			return fail(err, ERROR_USAGE, "this token is listed already; remove one");
	g_array_append_vals(tokens, &(Token){ g_strdup(text), !strcmp(words[0], "admin") }, 1);
	return true;
}

GArray *tokens_load(const char *path, GError **err)
{
	g_autofree char *text = text_read_file(path, MAX_FILE_BYTES, err);
	if (!text)
		return NULL;

	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
	g_autoptr(GArray) tokens = array_new(Token);
	g_array_set_clear_func(tokens, clear_token);
	for (size_t i = 0; lines[i]; i++) {
		if (!read_line(tokens, lines[i], err)) {
			g_prefix_error(err, "%s:%zu: ", path, i + 1);
			return NULL;
		}
	}
	if (!tokens->len)
		return fail_null(err, ERROR_USAGE, "%s holds no token; " MAKE_ONE, path);
	return g_steal_pointer(&tokens);
}

void tokens_warn(const GArray *tokens, const char *path)
{
	struct stat status;
	bool any_short = false;

	if (!stat(path, &status) && status.st_mode & S_IROTH)
		say("warning: every user can read the tokens in %s; use chmod o-r", path);
	array_each(const Token, token, tokens)
		any_short |= strlen(token->text) < SHORT_TOKEN_BYTES;
	if (any_short)
		say("warning: a token in %s is short enough to guess; " MAKE_ONE, path);
}

static char *find_offered(const char *authorization)
{
	const char *value = authorization + strcspn(authorization, " ");
	gsize size;

	value += strspn(value, " ");
	if (!g_ascii_strncasecmp(authorization, "Bearer ", strlen("Bearer ")))
		return g_strchomp(g_strdup(value));
	if (g_ascii_strncasecmp(authorization, "Basic ", strlen("Basic ")) || !*value)
		return NULL;
	g_autofree char *pair = (char *)g_base64_decode(value, &size);
	const char *colon = memchr(pair, ':', size);
	return colon && !memchr(pair, 0, size) ? g_strndup(colon + 1, pair + size - colon - 1) :
						 NULL;
}

char *token_offered(const char *authorization)
{
	return (authorization ? find_offered(authorization) : NULL) ?: g_strdup("");
}

// How far two digests agree says nothing about the secret.
bool tokens_are_equal(const char *a, const char *b)
{
	g_autofree char *first = g_compute_checksum_for_string(G_CHECKSUM_SHA256, a, -1);
	g_autofree char *second = g_compute_checksum_for_string(G_CHECKSUM_SHA256, b, -1);

	return !strcmp(first, second);
}

const Token *tokens_match(const GArray *tokens, const char *offered)
{
	for (guint i = 0; tokens && i < tokens->len; i++)
		if (tokens_are_equal(g_array_index(tokens, Token, i).text, offered))
			return &g_array_index(tokens, Token, i);
	return NULL;
}
