#include "cli/http_setup.h"

#include "base/fd.h"
#include "base/text.h"
#include "common/log.h"
#include "http/listen.h"

#include <malloc.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#define MAX_PEM_BYTES (1 << 20)
#define MALLOC_ARENAS 4

void http_setup_init(HttpSetup *http, Options *options, const char *listen_help)
{
	*http = (HttpSetup){ g_ptr_array_new(), g_ptr_array_new() };
	const Option all[] = {
		{ "listen", 0, "ADDR", listen_help, OPTION_LIST, http->addresses },
		{ "token-file", 0, "FILE",
		  "lines of `read TOKEN` or `admin TOKEN`; needed beyond loopback", OPTION_TEXT,
		  &http->token_path },
		{ "require-token", 0, NULL, "ask for one on loopback too", OPTION_SWITCH,
		  &http->require_token },
		{ "tls-cert", 0, "FILE", "use TLS with this certificate chain, in PEM", OPTION_TEXT,
		  &http->certificate_path },
		{ "tls-key", 0, "FILE", "the certificate's private key", OPTION_TEXT,
		  &http->key_path },
		{ "allow-host", 0, "NAME", "accept this name in the Host header; repeatable",
		  OPTION_LIST, http->allowed_hosts },
	};
	OPTIONS_ADD_ALL(options, all);
	source_setup_init(&http->sources, options, true);
}

void http_setup_clear(HttpSetup *http)
{
	g_clear_pointer(&http->addresses, g_ptr_array_unref);
	g_clear_pointer(&http->allowed_hosts, g_ptr_array_unref);
	g_clear_pointer(&http->listeners, g_ptr_array_unref);
	g_clear_pointer(&http->tokens, g_array_unref);
	g_free(http->tls.certificate);
	g_free(http->tls.key);
	source_setup_clear(&http->sources);
}

static ListenMeans means_of(const HttpSetup *http)
{
	return (ListenMeans){ http->tokens, http->tls.certificate };
}

static bool read_tls(HttpSetup *http, GError **err)
{
	if (!http->certificate_path != !http->key_path)
		return fail(err, ERROR_USAGE, "--tls-cert and --tls-key go together; give both");
	return !http->key_path ||
	       ((http->tls.certificate = text_read_file(http->certificate_path, MAX_PEM_BYTES,
							err)) &&
		(http->tls.key = text_read_file(http->key_path, MAX_PEM_BYTES, err)));
}

bool http_setup_prepare(HttpSetup *http, const char *state_dir, GError **err)
{
	g_ptr_array_add(http->allowed_hosts, NULL);
	if (http->require_token && !http->token_path)
		return fail(err, ERROR_USAGE, "--require-token needs a --token-file");
	if (http->token_path && !(http->tokens = tokens_load(http->token_path, err)))
		return false;
	return source_setup_open(&http->sources, state_dir, err) && read_tls(http, err) &&
	       listeners_check(http->addresses, means_of(http), err);
}

static sigset_t stop_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	return signals;
}

bool http_setup_listen(HttpSetup *http, GError **err)
{
	sigset_t signals = stop_signals();

	mallopt(M_ARENA_MAX, MALLOC_ARENAS); // Each connection has a thread, and would get its own.
	fd_allow_many();
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	http->listeners = listeners_open(http->addresses, means_of(http), err);
	return http->listeners;
}

static void announce(const HttpSetup *http, const char *greeting)
{
	if (http->tokens)
		tokens_warn(http->tokens, http->token_path);
	for (guint i = 0; i < http->listeners->len; i++) {
		const Listener *listener = http->listeners->pdata[i];
		say("listening on %s", listener->url);
		if (!listener->is_local && !listener->uses_tls)
			say("warning: tokens and profiles travel there unencrypted; unless that network is private, add --tls-cert and --tls-key");
	}
	say("%s", greeting);
}

// systemd restarts a daemon that stops saying that it is well.
static void wait_for_stop(const Api *api)
{
	sigset_t signals = stop_signals();
	uint64_t watchdog_us;
	int64_t pause_ns = sd_watchdog_enabled(false, &watchdog_us) > 0 ?
				   (int64_t)watchdog_us * MICROSECOND / 4 :
				   HOUR;
	struct timespec pause = { pause_ns / SECOND, pause_ns % SECOND };

	do {
		if (api_is_healthy(api))
			sd_notify(false, "WATCHDOG=1");
	} while (sigtimedwait(&signals, NULL, &pause) < 0);
}

bool http_setup_run(const HttpSetup *http, Api *api, const char *greeting, GError **err)
{
	Access access = { (const char *const *)http->allowed_hosts->pdata, http->tokens,
			  http->require_token, api->served->files != NULL, signing_key_new() };

	api->served->roots = http->sources.roots;
	api->model = http->sources.model;
	Server *server = server_start(
		&(ServerSettings){ http->listeners, http->tls, access, api_routes, api }, err);
	if (!server)
		return false;

	announce(http, greeting);
	sd_notifyf(false, "READY=1\nSTATUS=Listening on %s",
		   ((Listener *)http->listeners->pdata[0])->url);
	wait_for_stop(api);
	sd_notify(false, "STOPPING=1");
	server_stop(server);
	return true;
}
