#include "api/api.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "http/listen.h"

#include <stdio.h>

// The socket goes by the user even if loopback needs a token.
static const char *default_address(void)
{
	const char *url = g_getenv("DWELL_URL");

	return url && *url			 ? url :
	       is_daemon_address(DEFAULT_SOCKET) ? DEFAULT_SOCKET :
						   "http://" DEFAULT_ADDRESS;
}

static bool print_token(const char *address, Credentials credentials, GError **err)
{
	g_autoptr(Client) client = client_new(address, credentials, false, err);
	g_autoptr(GBytes) body = client ? client_ask(client, (ClientRequest){ TOKEN_PATH }, err) :
					  NULL;
	if (!body)
		return false;

	g_autoptr(json_t) json = json_loadb(g_bytes_get_data(body, NULL), g_bytes_get_size(body), 0,
					    NULL);
	const char *token = json_string_value(json_object_get(json, "token"));
	if (!token || !g_regex_match_simple("^[!-~]+$", token, G_REGEX_DOLLAR_ENDONLY, 0))
		return fail(err, ERROR_FAILED, "%s gave no token; is it a dwell daemon?", address);
	puts(token);
	return true;
}

int token_main(int argc, char **argv)
{
	g_autoptr(Options) options = options_new(
		"token", "[ADDRESS] [OPTION]...",
		"Prints a token with which you can read the local daemon, or a `dwell view` at ADDRESS,\n"
		"through a proxy or a tunnel. Give it as the password, with any user name. It shows what\n"
		"you may see, and ends after " G_STRINGIFY(
			USER_TOKEN_DAYS) " days or when the daemon stops.");
	g_autoptr(GError) error = NULL;
	Credentials credentials = {};

	options_add(options, (Option){ "tls-ca", 0, "FILE", "trust this certificate for https",
				       OPTION_TEXT, &credentials.authority_path });
	char **words = options_parse(options, argc, argv, false, &error);
	if (words && words[0] && (words[1] || !is_daemon_address(words[0])))
		options_misused(options, &error,
				"name at most one address, such as localhost:7117");
	return words && !error && print_token(words[0] ?: default_address(), credentials, &error) ?
		       EXIT_SUCCESS :
		       exit_for(error);
}
