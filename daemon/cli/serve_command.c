#include "base/fd.h"
#include "capture/checks.h"
#include "cli/commands.h"
#include "cli/feature_options.h"
#include "cli/http_setup.h"
#include "common/log.h"
#include "http/listen.h"
#include "proc/cpus.h"
#include "store/history/upkeep.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/file.h>
#include <sys/stat.h>

#define DEFAULT_CONFIG "/etc/dwell/dwell.conf"
#define DEFAULT_STATE_DIR "/var/lib/dwell"
#define LARGE_BLOCK_BYTES (512 << 10)

typedef struct {
	CaptureOptions capture;
	PushSettings push;
	const char *state_dir, *config, *idle_rules;
	uint32_t history_mb, history_hours, history_days;
	bool accept, no_capture;
} Settings;

static void add_options(Options *options, Settings *settings)
{
	const Option own[] = {
		{ "state-dir", 0, "DIR", "where history is kept (default " DEFAULT_STATE_DIR ")",
		  OPTION_TEXT, &settings->state_dir },
		{ "config", 0, "FILE", "lines of OPTION = VALUE (default " DEFAULT_CONFIG ")",
		  OPTION_TEXT, &settings->config },
		{ "history-mb", 0, "MB", "the size of history", OPTION_NUMBER,
		  &settings->history_mb, 1, 1 << 24 },
		{ "history-hours", 0, "N", "how long history keeps full detail", OPTION_NUMBER,
		  &settings->history_hours, 1, 100000 },
		{ "history-days", 0, "N", "how long it keeps rollups", OPTION_NUMBER,
		  &settings->history_days, 1, 10000 },
		{ "idle-rules", 0, "FILE", "more rules for what is idle", OPTION_TEXT,
		  &settings->idle_rules },
		{ "count-syscalls", 0, NULL,
		  "count syscalls all the time, which slows each of them", OPTION_SWITCH,
		  &settings->capture.count_syscalls },
		{ "keep-argv", 0, NULL, "store command-line arguments, which can hold secrets",
		  OPTION_SWITCH, &settings->capture.keep_argv },
		{ "accept", 0, NULL, "store what `dwell record --to` sends with an admin token",
		  OPTION_SWITCH, &settings->accept },
		{ "no-capture", 0, NULL, "leave this host alone, and so need no privileges",
		  OPTION_SWITCH, &settings->no_capture },
	};

	OPTIONS_ADD_ALL(options, own);
	options_add_capture(options, &settings->capture);
	options_add_push(options, &settings->push);
}

static bool read_settings(Options *options, Settings *settings, int argc, char **argv, GError **err)
{
	char **operands = options_parse(options, argc, argv, false, err);

	if (!operands ||
	    (*operands && !options_misused(options, err, "serve takes no \"%.64s\"", *operands)))
		return false;
	if ((settings->config || !access(DEFAULT_CONFIG, F_OK)) &&
	    !options_read_config(options, settings->config ?: DEFAULT_CONFIG, err))
		return false;
	return push_check(&settings->push, err);
}

static bool prepare_http(HttpSetup *http, const Settings *settings, GError **err)
{
	if (!http->addresses->len) {
		g_ptr_array_add(http->addresses, DEFAULT_ADDRESS);
		// A receiver without privileges can use /run only if systemd has made room there.
		if (!settings->no_capture || !geteuid() || g_getenv("RUNTIME_DIRECTORY"))
			g_ptr_array_add(http->addresses, DEFAULT_SOCKET);
	}
	if (!http_setup_prepare(http, settings->state_dir, err))
		return false;
	bool has_admin = false;
	for (guint i = 0; http->tokens && i < http->tokens->len; i++)
		has_admin |= g_array_index(http->tokens, Token, i).is_admin;
	return !settings->accept || has_admin ||
	       fail(err, ERROR_USAGE, "--accept needs a --token-file with a line `admin TOKEN`");
}

// The lock lasts as long as the descriptor. -1 on failure.
static int lock_state_dir(const char *path, GError **err)
{
	auto_fd fd = g_mkdir_with_parents(path, 0700) ?
			     -1 :
			     open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB))
		return fd_steal(&fd);
	g_set_error(err, DWELL_ERROR, ERROR_FAILED,
		    "cannot keep history in %s: %s; choose another with --state-dir", path,
		    errno == EWOULDBLOCK ? "another dwell is using it" : g_strerror(errno));
	return -1;
}

static void watch_chunk(void *context, const Profile *chunk)
{
	Api *api = context;

	metric_totals_add(api->totals, chunk);
	watcher_add(api->served->watcher, chunk);
}

static bool push_and_run(const Settings *settings, const HttpSetup *http, Api *api, GError **err)
{
	g_autofree char *greeting = g_strdup_printf("%s %s; try `dwell rank`",
						    api->served->capture ?
							    "capturing this host into" :
							    "capturing nothing; history is in",
						    settings->state_dir);

	if (settings->push.url && !(api->pusher = push_start(&settings->push, api->served->store,
							     settings->state_dir, err)))
		return false;
	bool good = http_setup_run(http, api, greeting, err);
	g_clear_pointer(&api->pusher, push_stop);
	return good;
}

static bool capture_and_run(const Settings *settings, const HttpSetup *http, Store *store,
			    GError **err)
{
	ServedProfiles served = { store };
	Api api = { &served, .totals = metric_totals_new(), .accepts = settings->accept };
	Sink sink = { store, .on_chunk = watch_chunk, .context = &api };

	if (!settings->no_capture) {
		api.capture_options = &settings->capture;
		served.watcher = watcher_start(store, settings->state_dir,
					       (uint64_t)settings->history_mb << 20);
		served.capture = capture_start(&settings->capture, &sink, err);
	}
	bool good = (settings->no_capture || served.capture) &&
		    push_and_run(settings, http, &api, err);
	if (served.capture)
		capture_stop(served.capture, NULL); // A failure to store was logged at the time.
	g_clear_pointer(&served.watcher, watcher_stop);
	metric_totals_free(api.totals);
	return good;
}

static void warn(const char *message)
{
	say("warning: %s", message);
}

// glibc would raise both limits to the size of the largest block freed so far. Each thread's arena
// would then keep that much at its end, where malloc_trim() does not reach.
static void give_back_freed_memory(void)
{
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
	mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BLOCK_BYTES);
}

static bool serve(const Settings *settings, HttpSetup *http, GError **err)
{
	g_autoptr(IdleRules) rules = idle_rules_load(settings->idle_rules, err);

	if (!rules || !prepare_http(http, settings, err) ||
	    !(settings->no_capture || checks_require(&settings->capture, err)) ||
	    !http_setup_listen(http, err))
		return false;

	g_autoptr(GArray) isolated = cpus_isolated(CPU_FOLDER);
	cpus_avoid(isolated);
	give_back_freed_memory();
	umask(0077); // History shows what every user's programs do.
	auto_fd lock = lock_state_dir(settings->state_dir, err);
	if (lock < 0)
		return false;
	Retention retention = { (uint64_t)settings->history_mb << 20,
				settings->history_hours * HOUR,
				settings->history_days * (24 * HOUR) };
	g_autoptr(Store) store = history_open(settings->state_dir, retention, warn);
	store_set_idle_rules(store, rules);
	Upkeep *upkeep = upkeep_start(store);
	bool good = capture_and_run(settings, http, store, err);
	upkeep_stop(upkeep);
	return store_finish(store, good ? err : NULL) && good;
}

int serve_main(int argc, char **argv)
{
	g_autoptr(Options) options = options_new(
		"serve", "[OPTION]...",
		"Accounts for the time of every thread on this host, and serves it over HTTP.");
	g_autoptr(GError) error = NULL;
	g_auto(HttpSetup) http = {};
	Settings settings = {
		.capture = { .frequency_hz = 49,
			     .buffer_mb = capture_buffer_mb(8),
			     .stack_kb = STACK_BYTES_MAX / 1024,
			     .is_always_on = true },
		.state_dir = DEFAULT_STATE_DIR,
		.history_mb = 1024,
		.history_hours = 48,
		.history_days = 365,
	};

	http_setup_init(&http, options,
			"HOST:PORT or unix:PATH; repeatable (default " DEFAULT_ADDRESS
			" and " DEFAULT_SOCKET ")");
	add_options(options, &settings);
	return read_settings(options, &settings, argc, argv, &error) &&
			       serve(&settings, &http, &error) ?
		       EXIT_SUCCESS :
		       exit_for(error);
}
