#include "cli/commands.h"
#include "cli/front.h"

// A free port, since the daemon has the usual one.
#define VIEW_ADDRESS "127.0.0.1:0"

static bool view(Front *front, const char *path, const char *rules_path, GError **err)
{
	g_autoptr(IdleRules) rules = idle_rules_load(rules_path, err);
	g_autoptr(Store) store = rules ? store_open(path, STORE_READ, err) : NULL;
	g_autofree char *greeting = g_strdup_printf("showing %s; press Ctrl-C to stop", path);
	Service service = { .sink = &(Sink){ store, rules }, .is_recording = true };

	if (!front->addresses->len)
		g_ptr_array_add(front->addresses, VIEW_ADDRESS);
	return store && front_prepare(front, err) && front_listen(front, err) &&
	       front_run(front, &service, greeting, err);
}

int view_main(int argc, char **argv)
{
	g_autoptr(Options) options = options_new(
		"view", "FILE [OPTION]...",
		"Serves a recording over HTTP, for pprof, Grafana or curl. Needs no privileges.");
	g_autoptr(GError) error = NULL;
	g_auto(Front) front = {};
	const char *rules_path = NULL;

	front_init(&front, options, "HOST:PORT or unix:PATH (default a free port on loopback)");
	options_add(options, (Option){ "idle-rules", 0, "FILE", "more rules for what is idle",
				       OPTION_TEXT, &rules_path });
	char **files = options_parse(options, argc, argv, false, &error);
	if (files && (!files[0] || files[1]))
		options_misused(options, &error, "name one recording");
	return files && !error && view(&front, files[0], rules_path, &error) ? EXIT_SUCCESS :
									       exit_for(error);
}
