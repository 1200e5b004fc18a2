#include "cli/client.h"

#include "http/request.h"
#include "report/parts.h"

#include <curl/curl.h>
#include <string.h>
#include <sys/stat.h>

#define CONNECT_SECONDS 10L
#define ANSWER_SECONDS 180L
#define MAX_ANSWER_BYTES (1u << 30)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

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

static char *make_url(const char *address, const char *path, const GPtrArray *parameters)
{
	GString *url = g_string_new(socket_path(address) ? "http://localhost" : address);

	while (g_str_has_suffix(url->str, "/"))
		g_string_truncate(url, url->len - 1);
	g_string_append(url, path);
	for (guint i = 0; i < parameters->len; i++) {
		g_string_append_c(url, i % 2 ? '=' : i ? '&' : '?');
		g_string_append_uri_escaped(url, parameters->pdata[i], NULL, FALSE);
	}
	return g_string_free(url, FALSE);
}

static size_t take_body(char *bytes, size_t one, size_t count, void *body)
{
	if (((GString *)body)->len + count > MAX_ANSWER_BYTES)
		return 0;
	g_string_append_len(body, bytes, (gssize)count);
	return count;
}

static size_t take_header(char *line, size_t one, size_t count, void *notes)
{
	size_t length = strlen(NOTE_HEADER ":");

	if (count > length && !g_ascii_strncasecmp(line, NOTE_HEADER ":", length))
		g_ptr_array_add(notes, g_strstrip(g_strndup(line + length, count - length)));
	return count;
}

static bool relay_error(CURL *curl, const char *address, long status, GString *body, GError **err)
{
	g_autoptr(json_t) json = json_loads(body->str, 0, NULL);
	const char *message = field_text(json_object_get(json, "error"), "message");
	struct curl_header *header;

	if (!*message && !curl_easy_header(curl, "X-Go-Pprof", 0, CURLH_HEADER, -1, &header))
		message = g_strstrip(body->str);
	if (!*message)
		return fail(err, ERROR_FAILED,
			    "%s answered with HTTP status %ld; is it a dwell daemon?", address,
			    status);
	return fail(err, status == 400 ? ERROR_USAGE : ERROR_FAILED, "%.1000s", message);
}

GBytes *client_get(const char *address, const char *path, const GPtrArray *parameters,
		   int64_t wait_ns, GPtrArray *notes, GError **err)
{
	g_autoptr(CURL) curl = curl_easy_init();
	g_autofree char *url = make_url(address, path, parameters);
	g_autoptr(GString) body = g_string_new(NULL);
	long status = 0;

	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, socket_path(address));
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	// Through a proxy, the daemon would see the proxy's user.
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, ANSWER_SECONDS + (long)(wait_ns / SECOND));
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
	curl_easy_setopt(curl, CURLOPT_HEADERDATA, notes);

	CURLcode result = curl_easy_perform(curl);
	if (result == CURLE_COULDNT_CONNECT)
		return fail_null(
			err, ERROR_FAILED,
			"no daemon answers at %s; start one with `sudo dwell serve`, or name a recording",
			address);
	if (result)
		return fail_null(err, ERROR_FAILED,
				 "cannot ask %s: %s; check the address and the daemon's log",
				 address, curl_easy_strerror(result));
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	if (status != 200)
		return relay_error(curl, address, status, body, err), NULL;
	return g_string_free_to_bytes(g_steal_pointer(&body));
}
