#include "http/server.h"

#include "http/connections.h"
#include "http/exchange.h"
#include "http/listen.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>

// With room for those that are being told that there are too many.
#define LIBRARY_CONNECTIONS (2 * MAX_CONNECTIONS)
#define TLS_VERSIONS "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

struct Server {
	Exchanges exchanges;
	Connections *connections;
	GPtrArray *daemons;
};

static void track(void *connections, struct MHD_Connection *http, void **connection,
		  enum MHD_ConnectionNotificationCode code)
{
	int fd = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;

	if (code == MHD_CONNECTION_NOTIFY_STARTED)
		*connection = connections_add(connections, fd);
	else
		connections_remove(*connection);
}

static bool serve(Server *server, const Listener *listener, GError **err)
{
	const Tls *tls = &server->exchanges.settings.tls;
	struct MHD_OptionItem secure[] = {
		{ listener->uses_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
		  tls->certificate },
		{ MHD_OPTION_HTTPS_MEM_KEY, 0, tls->key },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_VERSIONS },
		{ MHD_OPTION_END },
	};
	struct MHD_Daemon *daemon = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
			(listener->uses_tls ? MHD_USE_TLS : 0),
		0, NULL, NULL, exchange_step, &server->exchanges, MHD_OPTION_LISTEN_SOCKET,
		fcntl(listener->fd, F_DUPFD_CLOEXEC, 0), MHD_OPTION_CONNECTION_LIMIT,
		LIBRARY_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
		MHD_OPTION_NOTIFY_CONNECTION, track, server->connections,
		MHD_OPTION_NOTIFY_COMPLETED, exchange_end, NULL, MHD_OPTION_ARRAY, secure,
		MHD_OPTION_END);

	if (!daemon && listener->uses_tls)
		return fail(
			err, ERROR_FAILED,
			"cannot serve %s; --tls-cert and --tls-key must be a certificate and its own key, in PEM and without a passphrase",
			listener->url);
	if (!daemon)
		return fail(err, ERROR_FAILED,
			    "cannot serve %s: %s; raise the limits on threads and open files",
			    listener->url, g_strerror(errno));
	g_ptr_array_add(server->daemons, daemon);
	return true;
}

Server *server_start(const ServerSettings *settings, GError **err)
{
	const GPtrArray *listeners = settings->listeners;
	Server *server = g_new0(Server, 1);

	server->exchanges.settings = *settings;
	turns_init(&server->exchanges.turns);
	server->connections = connections_new();
	server->daemons = g_ptr_array_new_with_free_func((GDestroyNotify)MHD_stop_daemon);
	for (guint i = 0; i < listeners->len; i++)
		if (!serve(server, listeners->pdata[i], err))
			return server_stop(server), NULL;
	return server;
}

// Gives the interrupted requests a moment to say why, since stopping shuts their sockets.
static void let_requests_end(Turns *turns)
{
	enum { STEPS = 20, STEP_US = 50000 };

	for (int step = 0, busy = 1; busy && step < STEPS; step++) {
		busy = turns_count_requests(turns, 0);
		g_usleep(STEP_US);
	}
}

void server_stop(Server *server)
{
	eventfd_write(server->exchanges.turns.stop_fd, 1);
	let_requests_end(&server->exchanges.turns);
	g_ptr_array_unref(server->daemons);
	connections_free(server->connections);
	turns_clear(&server->exchanges.turns);
	g_free(server);
}
