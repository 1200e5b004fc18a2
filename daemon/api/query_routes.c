// The routes that answer a query: reports and exports.
#include "api/handlers.h"

#include "convert/export.h"
#include "model/origin.h"
#include "query/parameters.h"
#include "report/incident_report.h"
#include "report/web/bundle.h"

#include <string.h>

#define PPROF_SECONDS 30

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
	{ "tasks", METRIC_TASK, "time for which goroutines and asyncio tasks are parked" },
};

static bool read_query(const ProfileRequest *asked, unsigned command, Query *query, GError **err)
{
	const GPtrArray *parameters = asked->request->parameters;
	char **words = (char **)parameters->pdata;

	if (asked->baseline_store && !query_takes(command, "baseline-since"))
		return fail(err, ERROR_USAGE, "baseline: this compares nothing; ask diff or rank");
	for (guint i = 0; i < parameters->len; i += 2)
		if (!query_set(query, command, words[i], words[i + 1], err))
			return false;
	return query_check(query, err);
}

bool missing_route(Request *request, Answer *answer, GError **err)
{
	return fail(err, ERROR_NOT_FOUND, "there is nothing at %.100s; %s", request->path,
		    g_str_has_prefix(request->path, PPROF_PREFIX) ?
			    "the profiles are profile, offcpu, wall, syscalls, spawns and tasks" :
			    PPROF_PREFIX " lists the routes");
}

static const Report *routed_report(const char *name)
{
	return !strcmp(name, report_samples.name) ? &report_samples :
	       !strcmp(name, report_source.name)  ? &report_source :
						    report_find(name);
}

static Profile *load_window(void *asked, const Query *query, Span window, GError **err)
{
	return profile_request_load_window(asked, query, window, err);
}

static json_t *build_incidents(ProfileRequest *asked, Query *query, GError **err)
{
	g_auto(Search) search = { episodes_new() };
	IncidentSource source = { asked->store, .loader = { load_window, asked }, &search,
				  INT64_MAX };

	if (!profile_request_await(asked, query, &source.window, err))
		return NULL;
	if (asked->served->watcher)
		source.watched_ns = watcher_list(asked->served->watcher, source.window,
						 query->viewer, &search);
	return incident_report_build(&source, query, err);
}

static void mention_incidents(const ProfileRequest *asked, const Query *query,
			      const Profile *profile, json_t *rank)
{
	Watcher *watcher = asked->served->watcher;
	g_auto(Search) search = { watcher ?
					  episodes_new() :
					  search_profile(profile, store_idle_rules(asked->store)) };

	if (watcher)
		watcher_list(watcher, profile->window, query->viewer, &search);
	incident_report_mention(rank, profile, search.episodes);
}

static json_t *build_report(ProfileRequest *asked, const Report *report, Query *query,
			    CodeDigest **digest, GError **err)
{
	if (report == &report_incidents)
		return build_incidents(asked, query, err);
	g_autoptr(Profile) profile = profile_request_load(asked, query, err);
	if (!profile)
		return NULL;
	if ((report->needs_baseline || asked->baseline_store || query_names_baseline(query)) &&
	    !profile_request_load_baseline(asked, query, profile->window, err))
		return NULL;
	if (!origin_allows_report(profile, report->command, err) ||
	    !query_choose_metric(query, profile, err))
		return NULL;
	json_t *json = report_build_with_digest(report, profile, query, digest);
	if (report == &report_rank && !query->baseline)
		mention_incidents(asked, query, profile, json);
	return json;
}

static bool answer_report(ProfileRequest *asked, const Report *report, Answer *answer, GError **err)
{
	g_autoptr(Query) query = profile_request_query(asked);
	const LanguageModel *model = query->roots ? api_of(asked->request)->model : NULL;
	query->metric = report->metric;
	query->command = report->command;
	query->count_syscalls = report->counts_syscalls;
	query->only_end = report->is_instant;
	g_autoptr(CodeDigest) digest = NULL;
	json_t *json = read_query(asked, report->command, query, err) ?
			       build_report(asked, report, query, &digest, err) :
			       NULL;
	if (!json)
		return false;
	if (digest) {
		request_end_computing(asked->request); // Others need not wait for a model.
		model_explain(model, json, digest, query);
	}
	answer_json(answer, json);
	return true;
}

bool report_route(Request *request, Answer *answer, GError **err)
{
	const Report *report = routed_report(request->path + strlen(API_PREFIX));
	ProfileRequest asked;

	if (!report)
		return missing_route(request, answer, err);
	return profile_request_init(&asked, api_of(request)->served, request, err) &&
	       answer_report(&asked, report, answer, err);
}

static bool answer_pprof(ProfileRequest *asked, Metric metric, Answer *answer, GError **err)
{
	g_autoptr(Query) query = profile_request_query(asked);

	query->metric = metric;
	if (!read_query(asked, FOR_EXPORT, query, err))
		return false;
	if (query->since_ns < 0 && query->until_ns < 0 && !query->seconds_ns &&
	    asked->served->capture)
		query->seconds_ns = PPROF_SECONDS * SECOND;
	g_autoptr(Profile) profile = profile_request_load(asked, query, err);
	if (!profile || !(answer->body = export_write(profile, query, &answer->notes, err)))
		return false;

	const Format *format = format_of(query);
	answer->content_type = format->media_type;
	if (!format->is_inline)
		answer->file_name = g_strconcat(
			query->metric < METRIC_COUNT ? metric_names[query->metric] : "profile",
			format->extension, NULL);
	return true;
}

bool pprof_route(Request *request, Answer *answer, GError **err)
{
	ProfileRequest asked;

	if (!profile_request_init(&asked, api_of(request)->served, request, err))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(pprof_routes); i++)
		if (!strcmp(request->path + strlen(PPROF_PREFIX), pprof_routes[i].name))
			return answer_pprof(&asked, pprof_routes[i].metric, answer, err);
	return missing_route(request, answer, err);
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
	g_string_append(
		page,
		"</ul>\n<h2>Reports</h2>\n<p>JSON, for the last five minutes; incidents for the last day.</p>\n<ul>\n");
	for (const Report *const *r = reports; *r; r++)
		g_string_append_printf(page, "<li><a href=\"" API_PREFIX "%s\">%s</a>: %s\n",
				       (*r)->name, (*r)->name, (*r)->summary);
	return g_string_append(page, "<li><a href=\"" API_PREFIX
				     "status\">status</a>: features, cost and losses\n</ul>\n");
}

bool index_route(Request *request, Answer *answer, GError **err)
{
	answer_text(answer, "text/html; charset=utf-8", index_page());
	return true;
}
