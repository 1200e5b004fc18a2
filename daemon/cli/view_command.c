#include "cli/commands.h"
#include "cli/http_setup.h"
#include "profiles/viewed_files.h"

// A free port, since the daemon has the usual one.
#define VIEW_ADDRESS "127.0.0.1:0"
#define MAX_FILES 64

static bool view(HttpSetup *http, char **paths, const char *rules_path, GError **err)
{
	g_autoptr(IdleRules) rules = idle_rules_load(rules_path, err);
	g_autoptr(GArray) files = rules ? viewed_files_open(paths, err) : NULL;
	if (!files)
		return false;

	array_each(const ViewedFile, file, files)
		store_set_idle_rules(file->store, rules);
	g_autofree char *list = g_strjoinv(", ", paths);
	g_autofree char *greeting = g_strdup_printf("showing %s; press Ctrl-C to stop", list);
	ServedProfiles served = { g_array_index(files, ViewedFile, 0).store, .files = files };

	if (!http->addresses->len)
		g_ptr_array_add(http->addresses, VIEW_ADDRESS);
	return http_setup_prepare(http, NULL, err) && http_setup_listen(http, err) &&
	       http_setup_run(http, &(Api){ &served }, greeting, err);
}

int view_main(int argc, char **argv)
{
	g_autoptr(Options) options = options_new(
		"view", "FILE... [OPTION]...",
		"Serves recordings and other tools' profiles, for a browser, pprof, Grafana or curl.\nNeeds no privileges.");
	g_autoptr(GError) error = NULL;
	g_auto(HttpSetup) http = {};
	const char *rules_path = NULL;

	http_setup_init(&http, options, "HOST:PORT or unix:PATH (default a free port on loopback)");
	options_add(options, (Option){ "idle-rules", 0, "FILE", "more rules for what is idle",
				       OPTION_TEXT, &rules_path });
	char **files = options_parse(options, argc, argv, false, &error);
	if (files && (!files[0] || g_strv_length(files) > MAX_FILES))
		options_misused(options, &error, "name from 1 to %d recordings", MAX_FILES);
	return files && !error && view(&http, files, rules_path, &error) ? EXIT_SUCCESS :
									   exit_for(error);
}
