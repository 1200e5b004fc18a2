#include "cli/commands.h"
#include "cli/sender.h"
#include "common/log.h"

int send_main(int argc, char **argv)
{
	g_autoptr(Options) options = options_new(
		"send", "FILE --to ADDRESS [OPTION]...",
		"Sends a recording to a `dwell serve --accept`. What it has already is not sent again.");
	g_autoptr(GError) error = NULL;
	Credentials credentials = {};
	const char *address = NULL;

	options_add(options,
		    (Option){ "to", 0, "ADDRESS", "the receiver's URL", OPTION_TEXT, &address });
	credentials_add_options(&credentials, options);
	char **files = options_parse(options, argc, argv, false, &error);
	if (files && (!files[0] || files[1] || !address || !is_daemon_address(address)))
		options_misused(options, &error, "name one recording, and a URL with --to");
	if (!files || error)
		return exit_for(error);

	g_autoptr(Client) client = client_new(address, credentials, true, &error);
	if (!client || !send_rest(client, files[0], -1, &error))
		return exit_for(error);
	say("%s has all of %s", address, files[0]);
	return EXIT_SUCCESS;
}
