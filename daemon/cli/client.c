#include "cli/client.h"

#include "base/clock.h"
#include "common/transfer.h"
#include "http/request.h"
#include "http/tokens.h"
#include "report/json/values.h"

#include <string.h>
#include <sys/stat.h>

#define CONNECT_SECONDS 10L
#define ANSWER_SECONDS 180L
#define STALLED_SECONDS 20L
#define MAX_ANSWER_BYTES (1u << 30)

static const char *socket_path(const char *address)
{
	struct stat status;

	if (g_str_has_prefix(address, "unix:"))
		return address + strlen("unix:");
	return !stat(address, &status) && S_ISSOCK(status.st_mode) ? address : NULL;
}

bool is_daemon_address(const char *source)
{
	return socket_path(source) || g_str_has_prefix(source, "http://") ||
	       g_str_has_prefix(source, "https://") ||
	       (!g_file_test(source, G_FILE_TEST_EXISTS) &&
		g_regex_match_simple("^([\\w.-]+|\\[[0-9a-f:]+\\]):[0-9]+$", source, G_REGEX_RAW,
				     0));
}

void credentials_add_options(Credentials *credentials, Options *options)
{
	options_add(options,
		    (Option){ "token-file", 0, "FILE", "holds the daemon's token, if it needs one",
			      OPTION_TEXT, &credentials->token_path });
	options_add(options, (Option){ "tls-ca", 0, "FILE", "trust this certificate for https",
				       OPTION_TEXT, &credentials->authority_path });
}

Client *client_new(const char *address, Credentials credentials, bool needs_admin, GError **err)
{
	g_autoptr(GArray) tokens = NULL;
	const Token *best = NULL;

	if (credentials.token_path && !(tokens = tokens_load(credentials.token_path, err)))
		return NULL;
	for (guint i = 0; tokens && i < tokens->len; i++)
		if (!best || best->is_admin != needs_admin)
			best = &g_array_index(tokens, Token, i);
	Client client = { g_strdup(address), best ? g_strdup(best->text) : NULL,
			  g_strdup(credentials.authority_path) };
	return g_memdup2(&client, sizeof(client));
}

void client_free(Client *client)
{
	g_free(client->address);
	g_free(client->token);
	g_free(client->authority_path);
	g_free(client);
}

static char *make_url(const char *address, const char *path, const GPtrArray *parameters)
{
	GString *url = g_string_new(socket_path(address) ? "http://localhost" : address);

	while (g_str_has_suffix(url->str, "/"))
		g_string_truncate(url, url->len - 1);
	g_string_append(url, path);
	for (guint i = 0; parameters && i < parameters->len; i++) {
		g_string_append_c(url, i % 2 ? '=' : i ? '&' : '?');
		g_string_append_uri_escaped(url, parameters->pdata[i], NULL, FALSE);
	}
	return g_string_free(url, FALSE);
}

static size_t take_body(char *bytes, size_t one, size_t count, void *body)
{
	return append_body(body, bytes, count, MAX_ANSWER_BYTES);
}

// What an answer's header says.
typedef struct {
	GPtrArray *notes; // or NULL
	bool has_plain_error;
} Head;

static size_t take_header(char *line, size_t one, size_t count, void *context)
{
	g_autofree char *note = header_value(line, count, NOTE_HEADER);
	g_autofree char *from_pprof = header_value(line, count, "X-Go-Pprof");
	Head *head = context;

	if (head->notes && note)
		g_ptr_array_add(head->notes, g_steal_pointer(&note));
	head->has_plain_error |= from_pprof != NULL;
	return count;
}

static bool relay_error(const Head *head, const char *address, long status, GString *body,
			GError **err)
{
	g_autoptr(json_t) json = json_loads(body->str, 0, NULL);
	const char *message = field_text(json_object_get(json, "error"), "message");

	if (!*message && head->has_plain_error)
		message = g_strstrip(body->str);
	ErrorCode code = status == 400			? ERROR_USAGE :
			 status >= 500 || status == 429 ? ERROR_UNAVAILABLE :
							  ERROR_FAILED;
	if (!*message)
		return fail(err, code == ERROR_USAGE ? ERROR_FAILED : code,
			    "%s answered with HTTP status %ld; is it a dwell daemon?", address,
			    status);
	return fail(err, code, "%.1000s", message);
}

static bool explain_failure(const Client *client, CURLcode result, GError **err)
{
	if (result == CURLE_COULDNT_CONNECT)
		return fail(
			err, ERROR_UNAVAILABLE,
			"no daemon answers at %s; start one with `sudo dwell serve`, or check the address",
			client->address);
	if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
		return fail(
			err, ERROR_FAILED,
			"cannot trust the certificate of %s; use a name that is in it, and give it or its issuer with --tls-ca FILE",
			client->address);
	return fail(err, ERROR_UNAVAILABLE,
		    "cannot ask %s: %s; check the address (http or https?) and the daemon's log",
		    client->address, curl_easy_strerror(result));
}

static void set_connection(CURL *curl, const Client *client)
{
	curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, socket_path(client->address));
	set_http_options(curl);
	// Through a proxy, the daemon would see the proxy's user.
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	if (client->authority_path)
		curl_easy_setopt(curl, CURLOPT_CAINFO, client->authority_path);
	if (client->token) {
		curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
		curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, client->token);
	}
}

static int should_stop(void *stop, curl_off_t down, curl_off_t got, curl_off_t up, curl_off_t sent)
{
	return g_atomic_int_get((int *)stop);
}

// A link that has dropped gives no error, only silence.
static void set_body(CURL *curl, const ClientRequest *ask, Headers *headers)
{
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
			 (curl_off_t)g_bytes_get_size(ask->body));
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, g_bytes_get_data(ask->body, NULL) ?: "");
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
			 STALLED_SECONDS + (long)(ask->wait_ns / SECOND));
}

GBytes *client_ask(const Client *client, ClientRequest ask, GError **err)
{
	g_autoptr(Headers) headers = curl_slist_append(NULL, "Content-Type: application/proto");
	g_autoptr(CURL) curl = curl_easy_init();
	g_autofree char *url = make_url(client->address, ask.path, ask.parameters);
	g_autoptr(GString) body = g_string_new(NULL);
	Head head = { ask.notes };
	long status = 0;

	set_connection(curl, client);
	if (ask.body)
		set_body(curl, &ask, headers);
	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, ANSWER_SECONDS + (long)(ask.wait_ns / SECOND));
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
	curl_easy_setopt(curl, CURLOPT_HEADERDATA, &head);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_stop);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, ask.stop);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!ask.stop);

	CURLcode result = curl_easy_perform(curl);
	if (result)
		return explain_failure(client, result, err), NULL;
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	if (status != 200)
		return relay_error(&head, client->address, status, body, err), NULL;
	return g_string_free_to_bytes(g_steal_pointer(&body));
}
