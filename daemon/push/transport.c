#include "push/transport.h"

#include "common/log.h"
#include "common/transfer.h"
#include "push/settings.h"

#include <string.h>

#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 30L
// A request that is cut off has to be sent again, so one that is nearly done may finish.
#define GRACE_NS (300 * MILLISECOND)
#define MAX_REPLY_BYTES (1 << 20)

struct Transport {
	const PushSettings *settings;
	char *url;
	int stop_fd;
	CURLM *multi; // keeps the connections
};

typedef struct {
	CURL *curl; // NULL once it has ended
	GString *answer;
	int64_t date_ns; // by the server's clock, or 0
} Transfer;

static void reply_clear(Reply *reply)
{
	g_free(reply->problem);
	g_free(reply->message);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)

Transport *transport_new(const PushSettings *settings, int stop_fd)
{
	GString *url = g_string_new(settings->url);

	while (g_str_has_suffix(url->str, "/"))
		g_string_truncate(url, url->len - 1);
	if (!g_str_has_suffix(url->str, settings->target->path))
		g_string_append(url, settings->target->path);
	curl_global_init(CURL_GLOBAL_DEFAULT);
	Transport transport = { settings, g_string_free(url, FALSE), stop_fd, curl_multi_init() };
	curl_multi_setopt(transport.multi, CURLMOPT_MAXCONNECTS, (long)MAX_PARALLEL_REQUESTS);
	return g_memdup2(&transport, sizeof(transport));
}

void transport_free(Transport *transport)
{
	curl_multi_cleanup(transport->multi);
	g_free(transport->url);
	g_free(transport);
}

static Headers *make_headers(const PushSettings *settings, GError **err)
{
	const PushTarget *target = settings->target;
	g_autofree char *auth = settings->auth_file ? push_read_auth(settings->auth_file, err) :
						      NULL;
	g_autofree char *tenant = g_strconcat(target->tenant_header, ": ", settings->tenant, NULL);
	g_autofree char *type = g_strconcat("Content-Type: ", target->content_type, NULL);
	const char *lines[] = { type, target->header, "Expect:", auth,
				settings->tenant ? tenant : NULL };
	Headers *headers = NULL;

	if (settings->auth_file && !auth)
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

static size_t take_header(char *line, size_t one, size_t count, void *transfer)
{
	g_autofree char *date = header_value(line, count, "Date");
	time_t seconds = date ? curl_getdate(date, NULL) : 0;

	if (seconds > 0 && seconds < INT64_MAX / 2 / SECOND)
		((Transfer *)transfer)->date_ns = seconds * SECOND;
	return count;
}

// Redirects are not followed: they could take the profiles anywhere.
static CURL *make_request(const Transport *transport, Headers *headers, GBytes *body,
			  Transfer *transfer)
{
	CURL *curl = curl_easy_init();

	curl_easy_setopt(curl, CURLOPT_URL, transport->url);
	set_http_options(curl);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "dwell/" DWELL_VERSION);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, g_bytes_get_data(body, NULL));
	curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)g_bytes_get_size(body));
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer->answer);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
	curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, REQUEST_SECONDS);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	if (transport->settings->ca_file) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, transport->settings->ca_file);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	return curl;
}

// NULL if nothing suggests that it is the right kind of server.
static const char *remedy_for(long status, bool is_invalid)
{
	if (is_invalid || status == 413)
		return "compare its limits and clock with what the daemon's log says";
	if (status == 401 || status == 403)
		return "check --push-auth-file and --push-tenant";
	if (status == 429)
		return "raise its limits, or push less with --push-metrics and --push-services";
	return status >= 500 || status == 408 ? "see the server's log" : NULL;
}

static char *describe_failure(const PushTarget *target, long status, const Complaint *complaint)
{
	const char *remedy = remedy_for(status, complaint->is_invalid);
	g_autofree char *wrong_server = g_strdup_printf("check that --%s names a %s",
							target->option, target->name);

	return g_strdup_printf("the server answered with HTTP status %ld%s; %s", status,
			       status != 200	   ? "" :
			       complaint->is_final ? " but refused it" :
						     " and a page",
			       remedy ?: wrong_server);
}

static Reply read_reply(const PushTarget *target, const Transfer *transfer)
{
	Reply reply = { .outcome = OUTCOME_TAKEN, .date_ns = transfer->date_ns };
	const char *type = NULL;
	curl_off_t seconds = 0;

	curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &reply.status);
	curl_easy_getinfo(transfer->curl, CURLINFO_CONTENT_TYPE, &type);
	curl_easy_getinfo(transfer->curl, CURLINFO_RETRY_AFTER, &seconds);
	Complaint complaint = target->read_complaint(reply.status, transfer->answer);
	reply.message = complaint.message;
	// A complaint about credentials may quote them.
	if (reply.status == 401 || reply.status == 403)
		*reply.message = '\0';
	// A login page also answers 200, and a proxy 400.
	if (reply.status == 200 && type && g_str_has_prefix(type, target->content_type) &&
	    !complaint.is_final)
		return reply;
	reply.outcome = complaint.is_final || reply.status == 413 ? OUTCOME_REFUSED : OUTCOME_AGAIN;
	reply.is_misdated = complaint.is_misdated;
	reply.is_in_doubt = reply.status == 500 || reply.status == 502 || reply.status == 504;
	reply.retry_after_ns = CLAMP(seconds, 0, HOUR / SECOND) * SECOND;
	reply.problem = describe_failure(target, reply.status, &complaint);
	return reply;
}

static Reply no_reply(const PushTarget *target, CURL *curl, CURLcode result)
{
	g_autofree char *check = g_strdup_printf("check --%s and that it runs", target->option);
	curl_off_t sent = 0;

	curl_easy_getinfo(curl, CURLINFO_SIZE_UPLOAD_T, &sent);
	return (Reply){ .problem = g_strdup_printf(
				"no answer from the server (%s); %s", curl_easy_strerror(result),
				result == CURLE_PEER_FAILED_VERIFICATION ?
					"name its authority with --push-ca-file" :
					check),
			.message = g_strdup(""),
			.outcome = result == CURLE_WRITE_ERROR && target->is_long_reply_final ?
					   OUTCOME_REFUSED :
					   OUTCOME_AGAIN,
			.is_in_doubt = sent > 0 };
}

typedef struct {
	Transport *transport;
	Transfer *transfers;
	guint count;
	ReplyTaker *take;
	void *context;
} Round;

static void end_transfer(const Round *round, guint index, CURLcode result)
{
	Transfer *transfer = &round->transfers[index];
	const PushTarget *target = round->transport->settings->target;
	g_auto(Reply) reply = result ? no_reply(target, transfer->curl, result) :
				       read_reply(target, transfer);

	curl_multi_remove_handle(round->transport->multi, transfer->curl);
	g_clear_pointer(&transfer->curl, curl_easy_cleanup);
	g_string_free(transfer->answer, TRUE);
	round->take(round->context, index, &reply);
}

static void end_finished(const Round *round)
{
	const CURLMsg *end;
	int more;

	while ((end = curl_multi_info_read(round->transport->multi, &more))) {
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
	struct curl_waitfd stop = { round->transport->stop_fd, CURL_WAIT_POLLIN };
	int64_t deadline_ns = INT64_MAX;
	int running;

	while (!curl_multi_perform(round->transport->multi, &running)) {
		end_finished(round);
		if (!running || monotonic_ns() >= deadline_ns)
			break;
		curl_multi_poll(round->transport->multi, &stop, !stop.revents, POLL_MS, NULL);
		if (stop.revents)
			deadline_ns = MIN(deadline_ns, monotonic_ns() + GRACE_NS);
	}
	for (guint i = 0; i < round->count; i++)
		if (round->transfers[i].curl)
			end_transfer(round, i, CURLE_ABORTED_BY_CALLBACK);
}

void transport_post(Transport *transport, const GPtrArray *bodies, ReplyTaker *take, void *context)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Headers) headers = make_headers(transport->settings, &error);

	if (!headers) {
		for (guint i = 0; i < bodies->len; i++)
			take(context, i, &(Reply){ 0, error->message, (char *)"", OUTCOME_AGAIN });
		return;
	}
	g_autofree Transfer *transfers = g_new0(Transfer, bodies->len);
	for (guint i = 0; i < bodies->len; i++) {
		transfers[i].answer = g_string_new(NULL);
		transfers[i].curl = make_request(transport, headers, bodies->pdata[i],
						 &transfers[i]);
		curl_multi_add_handle(transport->multi, transfers[i].curl);
	}
	perform(&(Round){ transport, transfers, bodies->len, take, context });
}
