#include "push/link.h"

#include "common/log.h"
#include "common/transfer.h"
#include "push/settings.h"
#include "report/parts.h"

#include <string.h>

#define PUSH_PATH "/push.v1.PusherService/Push"
#define CONTENT_TYPE "application/proto"
#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 30L
// A request that is cut off has to be sent again, so one that is nearly done may finish.
#define GRACE_NS (300 * MILLISECOND)
#define MAX_REPLY_BYTES (1 << 20)

struct Link {
	const PushOptions *options;
	char *url;
	int stop_fd;
	CURLM *multi; // keeps the connections
};

typedef struct {
	CURL *curl; // NULL once it has ended
	GString *answer;
} Transfer;

static void reply_clear(Reply *reply)
{
	g_free(reply->problem);
	g_free(reply->message);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)

Link *link_new(const PushOptions *options, int stop_fd)
{
	GString *url = g_string_new(options->url);

	while (g_str_has_suffix(url->str, "/"))
		g_string_truncate(url, url->len - 1);
	if (!g_str_has_suffix(url->str, PUSH_PATH))
		g_string_append(url, PUSH_PATH);
	curl_global_init(CURL_GLOBAL_DEFAULT);
	Link link = { options, g_string_free(url, FALSE), stop_fd, curl_multi_init() };
	curl_multi_setopt(link.multi, CURLMOPT_MAXCONNECTS, (long)MAX_PARALLEL_REQUESTS);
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

// These limits hold for some services only, and to wait for them would hold up all the others.
static bool is_over_own_limit(const char *message)
{
	return strstr(message, "series limit") || strstr(message, "for usage group");
}

static int64_t read_date(CURL *curl)
{
	struct curl_header *date;

	if (curl_easy_header(curl, "Date", 0, CURLH_HEADER, -1, &date))
		return 0;
	time_t seconds = curl_getdate(date->value, NULL);
	return seconds > 0 && seconds < INT64_MAX / 2 / SECOND ? seconds * SECOND : 0;
}

static Reply read_reply(CURL *curl, const GString *body)
{
	g_autoptr(json_t) error = json_loadb(body->str, body->len, 0, NULL);
	const char *type = NULL;
	curl_off_t seconds = 0;
	Reply reply = { .fate = FATE_TAKEN, .date_ns = read_date(curl) };

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
	curl_easy_getinfo(curl, CURLINFO_CONTENT_TYPE, &type);
	curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
	// A complaint about credentials may quote them.
	reply.message = g_strdup(
		reply.status == 401 || reply.status == 403 ? "" : field_text(error, "message"));
	// A login page also answers 200, and a proxy 400.
	if (reply.status == 200 && type && g_str_has_prefix(type, CONTENT_TYPE))
		return reply;
	bool is_invalid = !strcmp(field_text(error, "code"), "invalid_argument");
	bool is_final = is_invalid || reply.status == 413 || is_over_own_limit(reply.message);
	reply.fate = is_final ? FATE_REFUSED : FATE_AGAIN;
	reply.is_misdated = is_invalid && strstr(reply.message, "ingestion window");
	reply.is_in_doubt = reply.status == 500 || reply.status == 502 || reply.status == 504;
	reply.retry_after_ns = CLAMP(seconds, 0, HOUR / SECOND) * SECOND;
	reply.problem = g_strdup_printf("the server answered with HTTP status %ld%s; %s",
					reply.status, reply.status == 200 ? " and a page" : "",
					remedy_for(reply.status, is_invalid));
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
			.fate = FATE_AGAIN,
			.is_in_doubt = sent > 0 };
}

typedef struct {
	Link *link;
	Transfer *transfers;
	guint count;
	ReplyTaker *take;
	void *context;
} Round;

static void end_transfer(const Round *round, guint index, CURLcode result)
{
	Transfer *transfer = &round->transfers[index];
	g_auto(Reply) reply = result ? no_reply(transfer->curl, result) :
				       read_reply(transfer->curl, transfer->answer);

	curl_multi_remove_handle(round->link->multi, transfer->curl);
	g_clear_pointer(&transfer->curl, curl_easy_cleanup);
	g_string_free(transfer->answer, TRUE);
	round->take(round->context, index, &reply);
}

static void end_finished(const Round *round)
{
	const CURLMsg *end;
	int more;

	while ((end = curl_multi_info_read(round->link->multi, &more))) {
		const CURLMsg ended = *end; // Ending the transfer frees the message.
		for (guint i = 0; i < round->count; i++)
			if (round->transfers[i].curl &&
			    round->transfers[i].curl == ended.easy_handle)
				end_transfer(round, i, ended.data.result);
	}
}

static void perform(const Round *round)
{
	enum { POLL_MS = 100 };
	struct curl_waitfd stop = { round->link->stop_fd, CURL_WAIT_POLLIN };
	int64_t deadline_ns = INT64_MAX;
	int running;

	while (!curl_multi_perform(round->link->multi, &running)) {
		end_finished(round);
		if (!running || monotonic_ns() >= deadline_ns)
			break;
		curl_multi_poll(round->link->multi, &stop, !stop.revents, POLL_MS, NULL);
		if (stop.revents)
			deadline_ns = MIN(deadline_ns, monotonic_ns() + GRACE_NS);
	}
	for (guint i = 0; i < round->count; i++)
		if (round->transfers[i].curl)
			end_transfer(round, i, CURLE_ABORTED_BY_CALLBACK);
}

void link_post(Link *link, const GPtrArray *bodies, ReplyTaker *take, void *context)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Headers) headers = make_headers(link->options, &error);

	if (!headers) {
		for (guint i = 0; i < bodies->len; i++)
			take(context, i, &(Reply){ 0, error->message, (char *)"", FATE_AGAIN });
		return;
	}
	g_autofree Transfer *transfers = g_new0(Transfer, bodies->len);
	for (guint i = 0; i < bodies->len; i++) {
		transfers[i].answer = g_string_new(NULL);
		transfers[i].curl = make_request(link, headers, bodies->pdata[i],
						 transfers[i].answer);
		curl_multi_add_handle(link->multi, transfers[i].curl);
	}
	perform(&(Round){ link, transfers, bodies->len, take, context });
}
