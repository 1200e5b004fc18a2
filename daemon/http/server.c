#include "http/server.h"

#include "base/fd.h"
#include "base/text.h"
#include "http/guard.h"
#include "http/listen.h"
#include "http/routes.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <string.h>
#include <sys/eventfd.h>

#define MAX_CONNECTIONS 128
#define IDLE_SECONDS 15
#define MAX_NOTE_HEADERS 16
#define MAX_NOTE_WIDTH 400

struct Server {
	Service service;
	GPtrArray *daemons;
};

static enum MHD_Result add_parameter(void *list, enum MHD_ValueKind kind, const char *name,
				     const char *value)
{
	if (*name) {
		g_ptr_array_add(list, (void *)name);
		g_ptr_array_add(list, (void *)(value ?: ""));
	}
	return MHD_YES;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

// No browser can reach a Unix socket, and clients make up a name for it.
static bool guard(const Service *service, struct MHD_Connection *connection, GError **err)
{
	const struct sockaddr *client = MHD_get_connection_info(connection,
								MHD_CONNECTION_INFO_CLIENT_ADDRESS)
						->client_addr;
	bool is_tcp = client && (client->sa_family == AF_INET || client->sa_family == AF_INET6);
	GuardedHeaders headers = { is_tcp ? header(connection, "Host") : NULL,
				   header(connection, "Origin"),
				   header(connection, "Sec-Fetch-Site"),
				   header(connection, "Sec-Fetch-Dest") };

	return guard_request(&headers, service->allowed_hosts, err);
}

static bool dispatch(Service *service, struct MHD_Connection *connection, const char *path,
		     Answer *answer, GError **err)
{
	g_autoptr(GPtrArray) parameters = g_ptr_array_new();
	Request request = {
		service,
		path,
		parameters,
		.client_fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
				     ->connect_fd,
	};

	if (!strcmp(path, "/healthz"))
		return route_health(service, answer, err);
	if (!guard(service, connection, err) ||
	    !peer_identify(request.client_fd, &request.peer, err) ||
	    !service_enter(service, &request.peer, err))
		return false;
	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, parameters);
	bool good = route_request(&request, answer, err);
	service_leave(service, &request.peer);
	return good;
}

static void add_headers(struct MHD_Response *response, const Answer *answer, const char *path,
			unsigned status)
{
	MHD_add_response_header(response, "Content-Type", answer->content_type);
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, "Cache-Control", "no-store");
	MHD_add_response_header(response, "Content-Security-Policy",
				"default-src 'none'; frame-ancestors 'none'");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, "Allow", "GET, HEAD");
	// pprof shows an error's text only with this header.
	if (status != MHD_HTTP_OK && is_pprof_path(path))
		MHD_add_response_header(response, "X-Go-Pprof", "1");
	if (answer->file_name) {
		g_autofree char *value = g_strdup_printf("attachment; filename=\"%s\"",
							 answer->file_name);
		MHD_add_response_header(response, "Content-Disposition", value);
	}
	for (guint i = 0; answer->notes && i < MIN(answer->notes->len, MAX_NOTE_HEADERS); i++) {
		g_autofree char *note = text_safe(answer->notes->pdata[i], MAX_NOTE_WIDTH);
		MHD_add_response_header(response, NOTE_HEADER, note);
	}
}

static enum MHD_Result respond(struct MHD_Connection *connection, const char *path, Answer *answer,
			       const GError *error)
{
	unsigned status = error ? route_error(path, error, answer) : MHD_HTTP_OK;
	size_t size;
	void *body = g_bytes_unref_to_data(g_steal_pointer(&answer->body), &size);
	struct MHD_Response *response =
		MHD_create_response_from_buffer_with_free_callback(size, body, g_free);

	if (!response)
		return MHD_NO;
	add_headers(response, answer, path, status);
	enum MHD_Result result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

// Called for the headers, for each piece of a body, and at the end. No route takes a body, and
// an answer to the headers closes the connection without reading one.
static enum MHD_Result handle(void *service, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **state)
{
	g_autoptr(GError) error = NULL;
	g_auto(Answer) answer = {};

	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
		g_set_error(&error, DWELL_ERROR, ERROR_BAD_METHOD,
			    "%.20s is not allowed here; use GET", method);
	} else if (*body_size) {
		return MHD_NO;
	} else if (!*state) {
		*state = connection;
		return MHD_YES;
	} else {
		dispatch(service, connection, path, &answer, &error);
	}
	return respond(connection, path, &answer, error);
}

Server *server_start(const GPtrArray *listeners, const Service *service, GError **err)
{
	Server *server = g_new0(Server, 1);

	server->service = *service;
	server->service.stop_fd = eventfd(0, EFD_CLOEXEC);
	server->service.requests = idmap_new(NULL);
	g_mutex_init(&server->service.lock);
	g_cond_init(&server->service.changed);
	server->daemons = g_ptr_array_new_with_free_func((GDestroyNotify)MHD_stop_daemon);
	for (guint i = 0; i < listeners->len; i++) {
		const Listener *listener = listeners->pdata[i];
		struct MHD_Daemon *daemon = MHD_start_daemon(
			MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
			0, NULL, NULL, handle, &server->service, MHD_OPTION_LISTEN_SOCKET,
			fcntl(listener->fd, F_DUPFD_CLOEXEC, 0), MHD_OPTION_CONNECTION_LIMIT,
			MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
			MHD_OPTION_END);
		if (!daemon) {
			g_set_error(
				err, DWELL_ERROR, ERROR_FAILED,
				"cannot serve %s: %s; raise the limits on threads and open files",
				listener->url, g_strerror(errno));
			server_stop(server);
			return NULL;
		}
		g_ptr_array_add(server->daemons, daemon);
	}
	return server;
}

// Gives the interrupted requests a moment to say why, since stopping shuts their sockets.
static void let_requests_end(Service *service)
{
	enum { STEPS = 20, STEP_US = 50000 };

	for (int step = 0, busy = 1; busy && step < STEPS; step++) {
		g_mutex_lock(&service->lock);
		busy = (int)g_hash_table_size(service->requests);
		g_mutex_unlock(&service->lock);
		g_usleep(STEP_US);
	}
}

void server_stop(Server *server)
{
	eventfd_write(server->service.stop_fd, 1);
	let_requests_end(&server->service);
	g_ptr_array_unref(server->daemons);
	fd_clear(&server->service.stop_fd);
	g_hash_table_unref(server->service.requests);
	g_cond_clear(&server->service.changed);
	g_mutex_clear(&server->service.lock);
	g_free(server);
}
