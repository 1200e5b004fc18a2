#include "http/exchange.h"

#include "base/text.h"
#include "http/connections.h"

#include <malloc.h>
#include <string.h>

#define MAX_NOTE_HEADERS 16
#define MAX_NOTE_WIDTH 400
#define SMALL_BODY_BYTES 65536

typedef struct {
	const Route *route;
	Request request;
	GByteArray *body;
	bool is_too_large;
} Exchange;

static enum MHD_Result add_parameter(void *list, enum MHD_ValueKind kind, const char *name,
				     const char *value)
{
	if (*name) {
		g_ptr_array_add(list, (void *)name);
		g_ptr_array_add(list, (void *)(value ?: ""));
	}
	return MHD_YES;
}

static const char *header(struct MHD_Connection *http, const char *name)
{
	return MHD_lookup_connection_value(http, MHD_HEADER_KIND, name);
}

static Connection *connection_of(struct MHD_Connection *http)
{
	return MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void add_headers(struct MHD_Response *response, const Answer *answer, const Route *route,
			unsigned status)
{
	MHD_add_response_header(response, "Content-Type", answer->content_type);
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, "Cache-Control", "no-store");
	MHD_add_response_header(response, "Content-Security-Policy",
				answer->policy ?: "default-src 'none'; frame-ancestors 'none'");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, "Allow", route->methods);
	if (status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"dwell\"");
	if (answer->content_encoding)
		MHD_add_response_header(response, "Content-Encoding", answer->content_encoding);
	if (answer->flag_header)
		MHD_add_response_header(response, answer->flag_header, "1");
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

static enum MHD_Result respond(struct MHD_Connection *http, const Route *route, Answer *answer,
			       const GError *error)
{
	unsigned status = error ? route_error(route, error, answer) : MHD_HTTP_OK;
	size_t size;
	void *body = g_bytes_unref_to_data(g_steal_pointer(&answer->body), &size);
	struct MHD_Response *response =
		MHD_create_response_from_buffer_with_free_callback(size, body, g_free);

	if (!response)
		return MHD_NO;
	add_headers(response, answer, route, status);
	connection_expect(connection_of(http), size);
	enum MHD_Result result = MHD_queue_response(http, status, response);
	MHD_destroy_response(response);
	return result;
}

static bool is_forwarded(struct MHD_Connection *http)
{
	static const char *const names[] = { "Forwarded",	  "Via",
					     "X-Forwarded-For",	  "X-Forwarded-Host",
					     "X-Forwarded-Proto", "X-Real-IP" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (header(http, names[i]))
			return true;
	return false;
}

static bool check_peer(Exchange *exchange, struct MHD_Connection *http, GError **err)
{
	Request *request = &exchange->request;
	GuardedHeaders headers = { header(http, "Host"), header(http, "Origin"),
				   header(http, "Sec-Fetch-Site"), header(http, "Sec-Fetch-Dest") };
	Claims claims = { headers, header(http, "Authorization"), is_forwarded(http) };

	if (exchange->route->need == NEEDS_NOTHING)
		return true;
	if (!access_admit(request->access, request->client_fd, claims,
			  connection_is_direct(connection_of(http)), &request->peer, err))
		return false;
	if (exchange->route->need == NEEDS_ADMIN && !request->peer.is_admin)
		return fail(
			err, ERROR_DENIED,
			"this needs an admin token (a line `admin TOKEN` in the daemon's --token-file), or full rights on its Unix socket");
	return true;
}

static bool check_method(const Route *route, const char *method, GError **err)
{
	g_auto(GStrv) allowed = g_strsplit(route->methods, ", ", 0);

	return g_strv_contains((const char *const *)allowed, method) ||
	       fail(err, ERROR_BAD_METHOD, "%.20s is not allowed here; use %s", method, allowed[0]);
}

static bool too_large(const Route *route, GError **err)
{
	if (!route->max_body_bytes)
		return fail(err, ERROR_TOO_LARGE, "this takes no body; put parameters in the URL");
	return fail(err, ERROR_TOO_LARGE, "the body is larger than %s bytes; send less at once",
		    text_count(route->max_body_bytes).s);
}

// An answer to the headers closes the connection without reading a body, so a stranger gets no
// memory for one.
static enum MHD_Result begin(Exchange *exchange, struct MHD_Connection *http)
{
	const Route *route = exchange->route;
	const char *length = header(http, "Content-Length");
	size_t bytes = length ? g_ascii_strtoull(length, NULL, 10) : route->max_body_bytes;
	g_autoptr(GError) error = NULL;
	g_auto(Answer) answer = {};

	// Any of these checks can wait, and the library would take that for the client's silence.
	MHD_set_connection_option(http, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
	connection_hold(connection_of(http));
	bool is_good = connection_check(connection_of(http), &error) &&
		       check_peer(exchange, http, &error) &&
		       check_method(route, exchange->request.method, &error) &&
		       (bytes <= route->max_body_bytes || too_large(route, &error)) &&
		       (bytes <= SMALL_BODY_BYTES ||
			request_take_place(&exchange->request, &error));
	MHD_set_connection_option(http, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)IDLE_SECONDS);
	if (!is_good)
		return respond(http, route, &answer, error);
	connection_expect(connection_of(http), bytes);
	return MHD_YES;
}

// The library allows no answer in the middle of a body. One of unstated length that grows too
// large is thrown away as it comes, until its end or the connection's deadline.
static void take_body(Exchange *exchange, const char *bytes, size_t size)
{
	exchange->is_too_large |= exchange->body->len + size > exchange->route->max_body_bytes;
	if (!exchange->is_too_large)
		g_byte_array_append(exchange->body, (const guint8 *)bytes, size);
}

static enum MHD_Result finish(Exchange *exchange, struct MHD_Connection *http)
{
	g_autoptr(GPtrArray) parameters = g_ptr_array_new();
	g_autoptr(GBytes) body = g_byte_array_free_to_bytes(g_steal_pointer(&exchange->body));
	g_autoptr(GError) error = NULL;
	g_auto(Answer) answer = {};
	Request *request = &exchange->request;

	MHD_get_connection_values(http, MHD_GET_ARGUMENT_KIND, add_parameter, parameters);
	request->parameters = parameters;
	request->body = body;
	request->content_type = header(http, "Content-Type") ?: "";
	request->content_encoding = header(http, "Content-Encoding") ?: "";
	request->accept_encoding = header(http, "Accept-Encoding") ?: "";
	connection_hold(connection_of(http));
	if (!exchange->is_too_large || too_large(exchange->route, &error))
		exchange->route->answer(request, &answer, &error);
	request_end_computing(request);
	// Making an answer takes many small blocks, whose pages would stay with their arena.
	if (request->has_place)
		malloc_trim(0);
	return respond(http, exchange->route, &answer, error);
}

// Called for the headers, for each piece of a body, and at the end.
enum MHD_Result exchange_step(void *exchanges, struct MHD_Connection *http, const char *path,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **state)
{
	if (!*state) {
		int fd = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)
				 ->connect_fd;
		Exchanges *all = exchanges;
		Exchange exchange = { route_find(all->settings.routes, path),
				      { all->settings.context, &all->settings.access, &all->turns,
					method, path, .client_fd = fd },
				      g_byte_array_new() };
		*state = g_memdup2(&exchange, sizeof(exchange));
		turns_count_requests(&all->turns, 1);
		return begin(*state, http);
	}
	if (!*body_size)
		return finish(*state, http);
	take_body(*state, body, *body_size);
	*body_size = 0;
	return MHD_YES;
}

// A request counts as under way until its answer has been sent, which holds memory too.
void exchange_end(void *unused, struct MHD_Connection *http, void **state,
		  enum MHD_RequestTerminationCode why)
{
	g_autofree Exchange *exchange = g_steal_pointer(state);

	if (!exchange)
		return;
	request_free_place(&exchange->request);
	turns_count_requests(exchange->request.turns, -1);
	g_clear_pointer(&exchange->body, g_byte_array_unref);
	connection_expect(connection_of(http), 0);
}
