#include "base/fd.h"
#include "capture/checks.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "http/listen.h"
#include "http/server.h"
#include "log.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>

#define DEFAULT_CONFIG "/etc/dwell/dwell.conf"
#define DEFAULT_STATE_DIR "/var/lib/dwell"
#define HISTORY_FILE "history.dwell"
#define MALLOC_ARENAS 4

typedef struct {
	CaptureOptions capture;
	GPtrArray *addresses, *allowed_hosts;
	const char *state_dir, *config, *idle_rules;
	uint32_t history_mb, history_hours;
} Settings;

static bool read_settings(Options *options, Settings *settings, int argc, char **argv, GError **err)
{
	const Option own[] = {
		{ "listen", 0, "ADDR",
		  "HOST:PORT or unix:PATH; repeatable (default " DEFAULT_ADDRESS
		  " and " DEFAULT_SOCKET ")",
		  OPTION_LIST, settings->addresses },
		{ "state-dir", 0, "DIR", "where history is kept (default " DEFAULT_STATE_DIR ")",
		  OPTION_TEXT, &settings->state_dir },
		{ "config", 0, "FILE", "lines of OPTION = VALUE (default " DEFAULT_CONFIG ")",
		  OPTION_TEXT, &settings->config },
		{ "allow-host", 0, "NAME", "accept this name in the Host header; repeatable",
		  OPTION_LIST, settings->allowed_hosts },
		{ "history-mb", 0, "MB", "the size of history", OPTION_NUMBER,
		  &settings->history_mb, 1, 1 << 24 },
		{ "history-hours", 0, "N", "the age of history", OPTION_NUMBER,
		  &settings->history_hours, 1, 100000 },
		{ "idle-rules", 0, "FILE", "more rules for what is idle", OPTION_TEXT,
		  &settings->idle_rules },
		{ "count-syscalls", 0, NULL,
		  "count syscalls all the time, which slows each of them", OPTION_SWITCH,
		  &settings->capture.count_syscalls },
		{ "keep-argv", 0, NULL, "store command-line arguments, which can hold secrets",
		  OPTION_SWITCH, &settings->capture.keep_argv },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
		options_add(options, own[i]);
	options_add_capture(options, &settings->capture);
	char **operands = options_parse(options, argc, argv, false, err);
	if (!operands ||
	    (*operands && !options_misused(options, err, "serve takes no \"%.64s\"", *operands)))
		return false;
	if ((settings->config || !access(DEFAULT_CONFIG, F_OK)) &&
	    !options_read_config(options, settings->config ?: DEFAULT_CONFIG, err))
		return false;
	g_ptr_array_add(settings->allowed_hosts, NULL);
	for (guint i = 0; i < settings->addresses->len; i++)
		if (!listener_check(settings->addresses->pdata[i], err))
			return false;
	return true;
}

static GPtrArray *open_listeners(GPtrArray *addresses, GError **err)
{
	g_autoptr(GPtrArray) listeners =
		g_ptr_array_new_with_free_func((GDestroyNotify)listener_free);

	if (!addresses->len) {
		g_ptr_array_add(addresses, DEFAULT_ADDRESS);
		g_ptr_array_add(addresses, DEFAULT_SOCKET);
	}
	for (guint i = 0; i < addresses->len; i++) {
		Listener *listener = listener_open(addresses->pdata[i], err);
		if (!listener)
			return NULL;
		g_ptr_array_add(listeners, listener);
	}
	return g_steal_pointer(&listeners);
}

// The lock lasts as long as the descriptor. -1 on failure.
static int lock_state_dir(const char *path, GError **err)
{
	auto_fd fd = g_mkdir_with_parents(path, 0700) ?
			     -1 :
			     open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB))
		return g_steal_fd(&fd);
	g_set_error(err, DWELL_ERROR, ERROR_FAILED,
		    "cannot keep history in %s: %s; choose another with --state-dir", path,
		    errno == EWOULDBLOCK ? "another dwell is using it" : g_strerror(errno));
	return -1;
}

static void announce(const GPtrArray *listeners, const char *history)
{
	for (guint i = 0; i < listeners->len; i++)
		say("listening on %s", ((Listener *)listeners->pdata[i])->url);
	say("capturing this host into %s; try `dwell rank`", history);
}

// The signals are blocked before any thread starts, so that only sigwait sees them.
static bool run(const Settings *settings, const Sink *sink, const GPtrArray *listeners,
		const char *history, GError **err)
{
	sigset_t stop;
	int received;

	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	sigaddset(&stop, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	Service service = { capture_start(&settings->capture, sink, err), &settings->capture, sink,
			    (const char *const *)settings->allowed_hosts->pdata };
	if (!service.capture)
		return false;

	Server *server = server_start(listeners, &service, err);
	if (server) {
		announce(listeners, history);
		sigwait(&stop, &received);
		server_stop(server);
	}
	capture_stop(service.capture, NULL); // A failure to store was logged when it happened.
	return server;
}

static bool serve(const Settings *settings, GError **err)
{
	g_autoptr(IdleRules) rules = idle_rules_load(settings->idle_rules, err);
	if (!rules || !checks_require(settings->capture.allow_unsafe_kernel, err))
		return false;
	g_autoptr(GPtrArray) listeners = open_listeners(settings->addresses, err);
	if (!listeners)
		return false;

	umask(0077); // History shows what every user's programs do.
	auto_fd lock = lock_state_dir(settings->state_dir, err);
	g_autofree char *history = g_build_filename(settings->state_dir, HISTORY_FILE, NULL);
	g_autoptr(Store) store = lock < 0 ? NULL : store_open(history, STORE_HISTORY, err);
	Sink sink = { store, rules, (uint64_t)settings->history_mb << 20,
		      settings->history_hours * HOUR, NULL };
	return store && run(settings, &sink, listeners, history, err);
}

int serve_main(int argc, char **argv)
{
	g_autoptr(Options) options = options_new(
		"serve", "[OPTION]...",
		"Accounts for the time of every thread on this host, and serves it over HTTP.");
	g_autoptr(GPtrArray) addresses = g_ptr_array_new();
	g_autoptr(GPtrArray) allowed_hosts = g_ptr_array_new();
	g_autoptr(GError) error = NULL;
	Settings settings = {
		.capture = { .frequency_hz = 49,
			     .buffer_mb = 8,
			     .stack_kb = STACK_BYTES_MAX / 1024 },
		.addresses = addresses,
		.allowed_hosts = allowed_hosts,
		.state_dir = DEFAULT_STATE_DIR,
		.history_mb = 1024,
		.history_hours = 48,
	};

	mallopt(M_ARENA_MAX, MALLOC_ARENAS); // Each connection has a thread, and would get its own.
	return read_settings(options, &settings, argc, argv, &error) && serve(&settings, &error) ?
		       EXIT_SUCCESS :
		       exit_for(error);
}
