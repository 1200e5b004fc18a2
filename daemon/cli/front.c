#include "cli/front.h"

#include "base/fd.h"
#include "base/text.h"
#include "common/log.h"
#include "http/listen.h"

#include <malloc.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#define MAX_PEM_BYTES (1 << 20)
#define MALLOC_ARENAS 4

void front_init(Front *front, Options *options, const char *listen_help)
{
	*front = (Front){ g_ptr_array_new(), g_ptr_array_new() };
	const Option all[] = {
		{ "listen", 0, "ADDR", listen_help, OPTION_LIST, front->addresses },
		{ "token-file", 0, "FILE",
		  "lines of `read TOKEN` or `admin TOKEN`; needed beyond loopback", OPTION_TEXT,
		  &front->token_path },
		{ "require-token", 0, NULL, "ask for one on loopback too", OPTION_SWITCH,
		  &front->require_token },
		{ "tls-cert", 0, "FILE", "use TLS with this certificate chain, in PEM", OPTION_TEXT,
		  &front->certificate_path },
		{ "tls-key", 0, "FILE", "the certificate's private key", OPTION_TEXT,
		  &front->key_path },
		{ "allow-host", 0, "NAME", "accept this name in the Host header; repeatable",
		  OPTION_LIST, front->allowed_hosts },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
		options_add(options, all[i]);
	checkout_init(&front->checkout, options, true);
}

void front_clear(Front *front)
{
	g_clear_pointer(&front->addresses, g_ptr_array_unref);
	g_clear_pointer(&front->allowed_hosts, g_ptr_array_unref);
	g_clear_pointer(&front->listeners, g_ptr_array_unref);
	g_clear_pointer(&front->tokens, g_array_unref);
	g_free(front->tls.certificate);
	g_free(front->tls.key);
	checkout_clear(&front->checkout);
}

static ListenMeans means_of(const Front *front)
{
	return (ListenMeans){ front->tokens, front->tls.certificate };
}

static bool read_tls(Front *front, GError **err)
{
	if (!front->certificate_path != !front->key_path)
		return fail(err, ERROR_USAGE, "--tls-cert and --tls-key go together; give both");
	return !front->key_path ||
	       ((front->tls.certificate = text_read_file(front->certificate_path, MAX_PEM_BYTES,
							 err)) &&
		(front->tls.key = text_read_file(front->key_path, MAX_PEM_BYTES, err)));
}

bool front_prepare(Front *front, const char *state_dir, GError **err)
{
	g_ptr_array_add(front->allowed_hosts, NULL);
	if (front->require_token && !front->token_path)
		return fail(err, ERROR_USAGE, "--require-token needs a --token-file");
	if (front->token_path && !(front->tokens = tokens_load(front->token_path, err)))
		return false;
	return checkout_open(&front->checkout, state_dir, err) && read_tls(front, err) &&
	       listeners_check(front->addresses, means_of(front), err);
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

bool front_listen(Front *front, GError **err)
{
	sigset_t signals = stop_signals();

	mallopt(M_ARENA_MAX, MALLOC_ARENAS); // Each connection has a thread, and would get its own.
	fd_allow_many();
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	front->listeners = listeners_open(front->addresses, means_of(front), err);
	return front->listeners;
}

static void announce(const Front *front, const char *greeting)
{
	if (front->tokens)
		tokens_warn(front->tokens, front->token_path);
	for (guint i = 0; i < front->listeners->len; i++) {
		const Listener *listener = front->listeners->pdata[i];
		say("listening on %s", listener->url);
		if (!listener->is_local && !listener->uses_tls)
			say("warning: tokens and profiles travel there unencrypted; unless that network is private, add --tls-cert and --tls-key");
	}
	say("%s", greeting);
}

// systemd restarts a daemon that stops saying that it is well.
static void wait_for_stop(const Service *service)
{
	sigset_t signals = stop_signals();
	uint64_t watchdog_us;
	int64_t pause_ns = sd_watchdog_enabled(false, &watchdog_us) > 0 ?
				   (int64_t)watchdog_us * MICROSECOND / 4 :
				   HOUR;
	struct timespec pause = { pause_ns / SECOND, pause_ns % SECOND };

	do {
		if (service_is_healthy(service))
			sd_notify(false, "WATCHDOG=1");
	} while (sigtimedwait(&signals, NULL, &pause) < 0);
}

bool front_run(const Front *front, Service *service, const char *greeting, GError **err)
{
	service->access = (Access){ (const char *const *)front->allowed_hosts->pdata, front->tokens,
				    front->require_token, service->is_recording,
				    signing_key_new() };
	service->roots = front->checkout.roots;
	service->model = front->checkout.model;
	Server *server = server_start(front->listeners, &front->tls, service, err);
	if (!server)
		return false;

	announce(front, greeting);
	sd_notifyf(false, "READY=1\nSTATUS=Listening on %s",
		   ((Listener *)front->listeners->pdata[0])->url);
	wait_for_stop(service);
	sd_notify(false, "STOPPING=1");
	server_stop(server);
	return true;
}
