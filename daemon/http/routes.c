#include "http/routes.h"

#include "base/text.h"
#include "http/status.h"
#include "report/report.h"

#include <string.h>

#define API_PREFIX "/api/v1/"
#define PPROF_PREFIX "/debug/pprof/"
#define PPROF_SECONDS 30
#define PLAIN_TEXT "text/plain; charset=utf-8"
#define STALLED_NS MINUTE

typedef struct {
	const char *name;
	Metric metric;
	const char *summary;
} PprofRoute;

static const PprofRoute pprof_routes[] = {
	{ "profile", METRIC_CPU, "time on a CPU" },
	{ "offcpu", METRIC_OFFCPU, "time blocked or waiting for a CPU" },
	{ "wall", METRIC_WALL, "all of each thread's time" },
	{ "syscalls", METRIC_SYSCALL, "time inside syscalls" },
	{ "spawns", METRIC_SPAWN, "where processes and threads are started" },
};

void answer_clear(Answer *answer)
{
	g_clear_pointer(&answer->body, g_bytes_unref);
	g_clear_pointer(&answer->file_name, g_free);
	g_clear_pointer(&answer->notes, g_ptr_array_unref);
}

static void set_text(Answer *answer, const char *content_type, GString *text)
{
	answer->content_type = content_type;
	answer->body = g_string_free_to_bytes(text);
}

static int append_json(const char *bytes, size_t size, void *text)
{
	g_string_append_len(text, bytes, (gssize)size);
	return 0;
}

// Takes json.
static void set_json(Answer *answer, json_t *json)
{
	GString *text = g_string_new(NULL);

	json_dump_callback(json, append_json, text, JSON_COMPACT | JSON_REAL_PRECISION(6));
	json_decref(json);
	set_text(answer, "application/json", g_string_append_c(text, '\n'));
}

static bool read_query(const Request *request, unsigned user, Query *query, GError **err)
{
	char **words = (char **)request->parameters->pdata;

	query->viewer = request->peer.sees_all ? EVERYONE : (int64_t)request->peer.uid;
	for (guint i = 0; i < request->parameters->len; i += 2)
		if (!query_set(query, user, words[i], words[i + 1], err))
			return false;
	return query_check(query, err);
}

// report is NULL for an export.
static bool compute(const Request *request, const Report *report, const Query *query, Span window,
		    Answer *answer, GError **err)
{
	const Sink *sink = request->service->sink;
	g_autoptr(Profile) profile = store_load(sink->store, window, query, err);

	if (!profile)
		return false;
	if (capture_status(request->service->capture).store_is_failing)
		profile_note(profile,
			     "The daemon cannot store what it captures; its log says why.");
	if (report) {
		set_json(answer, report_build(report, profile, query, sink->idle_rules));
		return true;
	}
	answer->body = report_export(profile, query, sink->idle_rules, &answer->notes);
	answer->content_type = query->format == FORMAT_PPROF ? "application/octet-stream" :
							       PLAIN_TEXT;
	if (query->format == FORMAT_PPROF)
		answer->file_name = g_strconcat(metric_names[query->metric], ".pb.gz", NULL);
	return true;
}

static bool answer_query(const Request *request, const Report *report, const Query *query,
			 Answer *answer, GError **err)
{
	Service *service = request->service;
	Span window;

	if (!service_window(service, query, report && report->counts_syscalls, request->client_fd,
			    &window, err))
		return false;
	service_begin_computing(service);
	bool good = compute(request, report, query, window, answer, err);
	service_end_computing(service);
	return good;
}

static bool answer_report(const Request *request, const Report *report, Answer *answer,
			  GError **err)
{
	g_autoptr(Query) query = query_new();

	query->metric = report->metric;
	return read_query(request, report->user, query, err) &&
	       answer_query(request, report, query, answer, err);
}

static bool answer_pprof(const Request *request, Metric metric, Answer *answer, GError **err)
{
	g_autoptr(Query) query = query_new();

	query->metric = metric;
	if (!read_query(request, FOR_EXPORT, query, err))
		return false;
	if (query->since_ns < 0 && query->until_ns < 0 && !query->seconds_ns)
		query->seconds_ns = PPROF_SECONDS * SECOND;
	return answer_query(request, NULL, query, answer, err);
}

// Constant text only, so there is nothing to escape.
static GString *index_page(void)
{
	GString *page = g_string_new(
		"<!doctype html>\n<meta charset=utf-8>\n<title>dwell</title>\n<h1>dwell</h1>\n"
		"<h2>Profiles</h2>\n<p>For <code>go tool pprof</code>. Each covers the next 30 seconds, "
		"unless you add <code>seconds=N</code>, or <code>since=10m</code> to look back.</p>\n<ul>\n");

	for (const PprofRoute *r = pprof_routes; r < pprof_routes + G_N_ELEMENTS(pprof_routes); r++)
		g_string_append_printf(
			page,
			"<li><a href=\"" PPROF_PREFIX "%s\">%s</a>: %s (last five minutes: "
			"<a href=\"" PPROF_PREFIX "%s?since=5m\">pprof</a>, "
			"<a href=\"" PPROF_PREFIX "%s?since=5m&amp;format=folded\">folded</a>)\n",
			r->name, r->name, r->summary, r->name, r->name);
	g_string_append(page,
			"</ul>\n<h2>Reports</h2>\n<p>JSON, for the last five minutes.</p>\n<ul>\n");
	for (const Report *const *r = reports; *r; r++)
		g_string_append_printf(page, "<li><a href=\"" API_PREFIX "%s\">%s</a>: %s\n",
				       (*r)->name, (*r)->name, (*r)->summary);
	return g_string_append(page, "<li><a href=\"" API_PREFIX
				     "status\">status</a>: features, cost and losses\n</ul>\n");
}

bool is_pprof_path(const char *path)
{
	return g_str_has_prefix(path, PPROF_PREFIX);
}

bool route_request(const Request *request, Answer *answer, GError **err)
{
	const char *path = request->path;
	const char *name = g_str_has_prefix(path, API_PREFIX) ? path + strlen(API_PREFIX) : "";

	if (!strcmp(path, "/") || !strcmp(path, PPROF_PREFIX) || !strcmp(path, "/debug/pprof")) {
		set_text(answer, "text/html; charset=utf-8", index_page());
		return true;
	}
	if (!strcmp(name, "status")) {
		set_json(answer, status_json(request->service, &request->peer));
		return true;
	}
	if (report_find(name))
		return answer_report(request, report_find(name), answer, err);
	for (size_t i = 0; is_pprof_path(path) && i < G_N_ELEMENTS(pprof_routes); i++)
		if (!strcmp(path + strlen(PPROF_PREFIX), pprof_routes[i].name))
			return answer_pprof(request, pprof_routes[i].metric, answer, err);
	return fail(err, ERROR_NOT_FOUND, "there is nothing at %.100s; %s", path,
		    is_pprof_path(path) ?
			    "the profiles are profile, offcpu, wall, syscalls and spawns" :
			    "/ lists the routes");
}

bool route_health(Service *service, Answer *answer, GError **err)
{
	if (monotonic_ns() - capture_status(service->capture).stored_ns > STALLED_NS)
		return fail(err, ERROR_UNAVAILABLE,
			    "capture has stalled; see the daemon's log, or restart it");
	set_text(answer, PLAIN_TEXT, g_string_new("ok\n"));
	return true;
}

unsigned route_error(const char *path, const GError *error, Answer *answer)
{
	static const struct {
		unsigned status;
		const char *code;
	} kinds[] = {
		[ERROR_FAILED] = { 500, "internal" },
		[ERROR_USAGE] = { 400, "invalid_argument" },
		[ERROR_DENIED] = { 403, "permission_denied" },
		[ERROR_NOT_FOUND] = { 404, "not_found" },
		[ERROR_BAD_METHOD] = { 405, "method_not_allowed" },
		[ERROR_UNAVAILABLE] = { 503, "unavailable" },
		[ERROR_TIMEOUT] = { 504, "deadline_exceeded" },
	};
	g_autofree char *message = text_safe(error->message, 0);
	ErrorCode code = error_code(error);

	answer_clear(answer);
	if (is_pprof_path(path))
		set_text(answer, PLAIN_TEXT, g_string_append_c(g_string_new(message), '\n'));
	else
		set_json(answer, json_pack("{s{ss ss}}", "error", "code", kinds[code].code,
					   "message", message));
	return kinds[code].status;
}
