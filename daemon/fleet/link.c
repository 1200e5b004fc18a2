#include "fleet/link.h"

#include "fleet/settings.h"
#include "log.h"
#include "report/parts.h"
#include "transfer.h"

#include <string.h>

#define PUSH_PATH "/push.v1.PusherService/Push"
#define CONTENT_TYPE "application/proto"
#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 30L
// A request that is cut off has to be sent again, so one that is nearly done may finish.
#define GRACE_NS (300 * MILLISECOND)
#define MAX_REPLY_BYTES (1 << 20)
// How Pyroscope begins the complaint about one of a request's profiles.
#define COMPLAINT "push series with index "

struct Link {
	const PushOptions *options;
	char *url;
	int stop_fd;
	CURLM *multi; // keeps the connection
};

void reply_clear(Reply *reply)
{
	g_free(reply->problem);
	g_free(reply->message);
}

// Waiting does not cure too many series, and would hold up all the others.
static bool is_final(const char *complaint)
{
	return strstr(complaint, "invalid_argument: ") || strstr(complaint, "series limit");
}

// Current servers take each profile on its own, and name those that failed. Older ones fail a
// request as a whole.
Fate reply_fate(const Reply *reply, const char *id)
{
	if (!reply->problem)
		return FATE_TAKEN;
	if (!strstr(reply->message, COMPLAINT))
		return reply->is_invalid || is_final(reply->message) ? FATE_REFUSED : FATE_AGAIN;

	const char *start = strstr(reply->message, id);
	if (!start)
		return FATE_TAKEN;
	const char *end = strstr(start, COMPLAINT) ?: start + strlen(start);
	g_autofree char *complaint = g_strndup(start, end - start);
	// One without a code of its own has that of the whole answer.
	bool has_code = g_regex_match_simple("^\\S+ failed: [a-z_]+: ", complaint, 0, 0);
	return is_final(complaint) || (reply->is_invalid && !has_code) ? FATE_REFUSED : FATE_AGAIN;
}

Link *link_new(const PushOptions *options, int stop_fd)
{
	GString *url = g_string_new(options->url);

	while (g_str_has_suffix(url->str, "/"))
		g_string_truncate(url, url->len - 1);
	if (!g_str_has_suffix(url->str, PUSH_PATH))
		g_string_append(url, PUSH_PATH);
	curl_global_init(CURL_GLOBAL_DEFAULT);
	Link link = { options, g_string_free(url, FALSE), stop_fd, curl_multi_init() };
	return g_memdup2(&link, sizeof(link));
}

void link_free(Link *link)
{
	curl_multi_cleanup(link->multi);
	g_free(link->url);
	g_free(link);
}

static Headers *make_headers(const PushOptions *options, GError **err)
{
	g_autofree char *auth = options->auth_file ? push_read_auth(options->auth_file, err) : NULL;
	g_autofree char *tenant = g_strconcat("X-Scope-OrgID: ", options->tenant, NULL);
	const char *lines[] = { ("Content-Type: " CONTENT_TYPE), "Connect-Protocol-Version: 1",
				"Expect:", auth, options->tenant ? tenant : NULL };
	Headers *headers = NULL;

	if (options->auth_file && !auth)
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
		if (lines[i])
			headers = curl_slist_append(headers, lines[i]);
	return headers;
}

static size_t take_body(char *bytes, size_t one, size_t count, void *body)
{
	return append_body(body, bytes, count, MAX_REPLY_BYTES);
}

// Redirects are not followed: they could take the profiles anywhere.
static CURL *make_request(const Link *link, Headers *headers, GBytes *body, GString *answer)
{
	CURL *curl = curl_easy_init();

	curl_easy_setopt(curl, CURLOPT_URL, link->url);
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "dwell/" DWELL_VERSION);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, g_bytes_get_data(body, NULL));
	curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)g_bytes_get_size(body));
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, REQUEST_SECONDS);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L); // Do not wait for a name lookup that hangs.
	if (link->options->ca_file) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, link->options->ca_file);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	return curl;
}

static CURLcode perform(const Link *link, CURL *curl)
{
	enum { POLL_MS = 100 };
	struct curl_waitfd stop = { link->stop_fd, CURL_WAIT_POLLIN };
	int64_t deadline_ns = INT64_MAX;
	int count;

	curl_multi_add_handle(link->multi, curl);
	while (!curl_multi_perform(link->multi, &count) && count && monotonic_ns() < deadline_ns) {
		curl_multi_poll(link->multi, &stop, !stop.revents, POLL_MS, NULL);
		if (stop.revents)
			deadline_ns = MIN(deadline_ns, monotonic_ns() + GRACE_NS);
	}
	const CURLMsg *end = curl_multi_info_read(link->multi, &count);
	CURLcode result = end ? end->data.result : CURLE_ABORTED_BY_CALLBACK;
	curl_multi_remove_handle(link->multi, curl);
	return result;
}

static const char *remedy_for(long status, bool is_invalid)
{
	if (is_invalid || status == 413)
		return "compare its limits and clock with what the daemon's log says";
	if (status == 401 || status == 403)
		return "check --push-auth-file and --push-tenant";
	if (status == 429)
		return "raise its limits, or push less with --push-metrics and --push-services";
	return status >= 500 || status == 408 ? "see the server's log" :
						"check that --push-url names a Pyroscope";
}

static Reply read_reply(CURL *curl, const GString *body)
{
	g_autoptr(json_t) error = json_loadb(body->str, body->len, 0, NULL);
	const char *type = NULL;
	curl_off_t seconds = 0;
	Reply reply = {};

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
	curl_easy_getinfo(curl, CURLINFO_CONTENT_TYPE, &type);
	curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
	// A complaint about credentials may quote them.
	reply.message = g_strdup(
		reply.status == 401 || reply.status == 403 ? "" : field_text(error, "message"));
	// A login page also answers 200, and a proxy 400.
	if (reply.status == 200 && type && g_str_has_prefix(type, CONTENT_TYPE))
		return reply;
	reply.is_invalid = !strcmp(field_text(error, "code"), "invalid_argument");
	reply.is_in_doubt = reply.status == 500 || reply.status == 502 || reply.status == 504;
	reply.retry_after_ns = CLAMP(seconds, 0, HOUR / SECOND) * SECOND;
	reply.problem = g_strdup_printf("the server answered with HTTP status %ld%s; %s",
					reply.status, reply.status == 200 ? " and a page" : "",
					remedy_for(reply.status, reply.is_invalid));
	return reply;
}

static Reply no_reply(CURL *curl, CURLcode result)
{
	curl_off_t sent = 0;

	curl_easy_getinfo(curl, CURLINFO_SIZE_UPLOAD_T, &sent);
	return (Reply){ .problem = g_strdup_printf(
				"no answer from the server (%s); %s", curl_easy_strerror(result),
				result == CURLE_PEER_FAILED_VERIFICATION ?
					"name its authority with --push-ca-file" :
					"check --push-url and that it runs"),
			.message = g_strdup(""),
			.is_in_doubt = sent > 0 };
}

Reply link_post(Link *link, GBytes *body)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Headers) headers = make_headers(link->options, &error);
	if (!headers)
		return (Reply){ .problem = g_strdup(error->message), .message = g_strdup("") };

	g_autoptr(GString) answer = g_string_new(NULL);
	g_autoptr(CURL) curl = make_request(link, headers, body, answer);
	CURLcode result = perform(link, curl);
	return result ? no_reply(curl, result) : read_reply(curl, answer);
}
