#include "api/api.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "common/log.h"
#include "http/listen.h"
#include "zoom/session.h"

#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#define SUMMARY                                                                                       \
	"Measures exactly how often a function of a running process is called, how long it takes,\n"  \
	"and which of its calls take that time. FUNCTION is a name, part of one, or FILE+0xOFFSET.\n" \
	"As root it needs no daemon. Otherwise it asks the one at $DWELL_URL, or the local one."

// Ctrl-Z too, because a stopped dwell could keep neither its deadline nor its budget.
static json_t *zoom_here(const ZoomRequest *request, GError **err)
{
	const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGTSTP };
	sigset_t set;

	fd_allow_many(); // Each probe is a descriptor.
	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		sigaddset(&set, signals[i]);
	sigaddset(&set, SIGTTOU);
	sigprocmask(SIG_BLOCK, &set, NULL);
	auto_fd stop_fd = signalfd(-1, &set, SFD_CLOEXEC);
	return zoom_run(request, (ZoomContext){ stop_fd, -1, .announce = true }, err);
}

// Without a token, only the Unix socket gives the right to zoom.
static const char *daemon_address(Credentials credentials)
{
	const char *url = g_getenv("DWELL_URL");

	if (url && *url)
		return url;
	return !credentials.token_path && g_file_test(DEFAULT_SOCKET, G_FILE_TEST_EXISTS) ?
		       "unix:" DEFAULT_SOCKET :
		       "http://" DEFAULT_ADDRESS;
}

static json_t *ask_daemon(const ZoomRequest *request, const GPtrArray *parameters,
			  Credentials credentials, GError **err)
{
	const char *address = daemon_address(credentials);
	g_autoptr(Client) client = client_new(address, credentials, true, err);
	g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);

	if (!client)
		return NULL;
	if (isatty(STDERR_FILENO))
		say("asking %s to measure for %s", address, text_duration(request->length_ns).s);
	// Finding the function and removing the probes take their time too.
	ClientRequest ask = { ZOOM_PATH, parameters, nothing, request->length_ns + 2 * MINUTE };
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) body = client_ask(client, ask, &error);
	if (!body) {
		bool root_helps = geteuid() && (error->code == ERROR_UNAVAILABLE ||
						strstr(error->message, "admin token"));
		return fail_null(err, error->code, "%s%s", error->message,
				 root_helps ? "; `sudo dwell zoom` needs no daemon" : "");
	}
	g_autoptr(json_t) json = json_loadb(g_bytes_get_data(body, NULL), g_bytes_get_size(body), 0,
					    NULL);
	if (!json_array_size(json_object_get(json, "calls")))
		return fail_null(err, ERROR_FAILED,
				 "%s did not answer with a zoom; is it a dwell daemon?", address);
	return g_steal_pointer(&json);
}

static bool output_text(const json_t *json, GError **err)
{
	GString *text = g_string_new(NULL);
	Page page = output_page(stdout, text);

	zoom_print(&page, json);
	g_autoptr(GBytes) bytes = g_string_free_to_bytes(text);
	return output_bytes(NULL, bytes, 0, err);
}

static int exit_with_choices(const GError *error)
{
	g_auto(GStrv) lines = g_strsplit(error->message, CHOICE_MARK, 0);

	say("%s", lines[0]);
	for (char **line = lines + 1; *line; line++) {
		g_autofree char *safe = text_safe(*line, 0);
		fprintf(stderr, "  %s\n", safe);
	}
	return error_code(error) == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}

static bool parse(Options *options, int argc, char **argv, GPtrArray *parameters,
		  ZoomRequest *request, GError **err)
{
	char **operands = options_parse(options, argc, argv, false, err);
	g_autoptr(GError) error = NULL;

	if (!operands)
		return false;
	if (operands[0] && operands[1])
		return options_misused(options, err,
				       "give one FUNCTION, in quotes if it has spaces");
	g_ptr_array_add(parameters, "function");
	g_ptr_array_add(parameters, operands[0] ?: "");
	return zoom_parse(parameters, request, &error) ||
	       options_misused(options, err, "%s", error->message);
}

int zoom_main(int argc, char **argv)
{
	g_autoptr(Options) options = options_new("zoom", "-p PID FUNCTION [OPTION]...", SUMMARY);
	g_autoptr(GPtrArray) parameters = g_ptr_array_new();
	g_autoptr(GError) error = NULL;
	Credentials credentials = {};
	ZoomRequest request = {};
	bool as_json = false;
	const Option all[] = {
		{ "pid", 'p', "PID", "the process", OPTION_PAIR, parameters },
		{ "seconds", 0, "N", "how long to measure (default 10, at most 600)", OPTION_PAIR,
		  parameters },
		{ "method", 0, "METHOD",
		  "racing (default) or rejects stop timing cheap calls; all does not", OPTION_PAIR,
		  parameters },
		{ "json", 0, NULL, "print JSON", OPTION_SWITCH, &as_json },
	};

	OPTIONS_ADD_ALL(options, all);
	credentials_add_options(&credentials, options);
	if (!parse(options, argc, argv, parameters, &request, &error))
		return exit_for(error);

	bool is_here = !geteuid() && !*(g_getenv("DWELL_URL") ?: "") && !credentials.token_path;
	g_autoptr(json_t) json = is_here ? zoom_here(&request, &error) :
					   ask_daemon(&request, parameters, credentials, &error);
	if (!json || !(as_json ? output_json : output_text)(json, &error))
		return exit_with_choices(error);
	return EXIT_SUCCESS;
}
