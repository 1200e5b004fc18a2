#include "report/incident_report.h"

#include "report/json/wait_words.h"

static const char *const kind_names[INCIDENT_KINDS] = {
	"slowdown",	     "hang",	  "deadlock",	"cpu starvation",
	"memory starvation", "more load", "regression",
};

// The window of `dwell rank`, in its options' names.
static json_t *parameters_json(const Incident *incident)
{
	const Span window = incident->profile->window, baseline = incident->query->baseline->window;
	const int64_t times[] = { window.start_ns, window.end_ns, baseline.start_ns,
				  baseline.end_ns };
	static const char *const names[] = { "since", "until", "baseline-since", "baseline-until" };
	g_autofree char *selection = query_selection(incident->query);
	json_t *parameters = json_pack("{ss*}", "select", selection);

	for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
		g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(times[i] / SECOND);
		g_autofree char *text = g_date_time_format_iso8601(time);
		json_object_set_new(parameters, names[i], json_string(text));
	}
	return parameters;
}

static void add_ways_to_open(json_t *json, const Incident *incident)
{
	g_autoptr(json_t) parameters = parameters_json(incident);
	g_autoptr(GString) command = g_string_new("dwell rank"), link = g_string_new(NULL);
	const char *name;
	json_t *value;

	json_object_foreach(parameters, name, value) {
		const char *text = json_string_value(value);
		g_autofree char *word = g_str_equal(name, "select") ? g_shell_quote(text) :
								      g_strdup(text);
		g_string_append_printf(command, " --%s %s", name, word);
		g_string_append_printf(link, "%c%s=", link->len ? '&' : '#', name);
		g_string_append_uri_escaped(link, text, ":", FALSE);
	}
	json_object_update_new(json,
			       json_pack("{ss ss}", "command", command->str, "link", link->str));
}

static json_t *names_json(const Incident *incident, Label label)
{
	g_autoptr(GPtrArray) names = incident_names(incident, label);
	json_t *list = json_array();

	for (guint i = 0; i < names->len; i++)
		if (*(char *)names->pdata[i])
			json_array_append_new(list, json_string(names->pdata[i]));
	return list;
}

static json_t *outline_json(const Incident *incident)
{
	return json_pack("{so so so so}", "start", json_instant(incident->span.start_ns), "end",
			 incident->is_open ? json_null() : json_instant(incident->span.end_ns),
			 "services", names_json(incident, LABEL_SERVICE_NAME), "workloads",
			 names_json(incident, LABEL_WORKLOAD));
}

static json_t *cause_json(const json_t *paths)
{
	const json_t *first = json_array_get(paths, 0);
	g_autoptr(GString) line = g_string_new(NULL);

	if (!first)
		return json_null();
	verdict_append_held(line, field_text(first, "process"),
			    json_object_get(first, "waiting_on"), first);
	return json_string(line->str);
}

static void add_incident(void *list, const Incident *incident)
{
	static const char *const shared[] = { "window",	    "metric",	"unit",	 "total",
					      "task_total", "baseline", "paths", "quality" };
	g_autoptr(json_t) rank = report_of_ranking(incident->profile, incident->query,
						   incident->result);
	json_t *json = outline_json(incident), *paths = json_object_get(rank, "paths");

	while (json_array_size(paths) > incident->query->limit)
		json_array_remove(paths, incident->query->limit);
	json_object_update_new(json, json_pack("{ss so so so}", "kind", kind_names[incident->kind],
					       "length_ns", json_count(span_length(incident->span)),
					       "cost_ns", json_count(incident->cost_ns), "cause",
					       cause_json(paths)));
	add_ways_to_open(json, incident);
	for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
		json_object_set(json, shared[i], json_object_get(rank, shared[i]));
	json_array_append_new(list, json);
}

static char *verdict_text(const Profile *looked_at, const Search *search, const json_t *incidents,
			  size_t count)
{
	const json_t *latest = json_array_get(incidents, 0);
	int64_t captured_ns = span_length(looked_at->window) - spans_length(looked_at->gaps);

	if (latest)
		return g_strdup_printf("%s incident%s%s: %s%s%s.", text_count(count).s,
				       count > 1 ? "s; the latest" : "",
				       field_is_set(latest, "end") ? "" : ", still going on",
				       field_text(latest, "kind"),
				       field_is_set(latest, "cause") ? ", in which " : "",
				       field_text(latest, "cause"));
	if (!captured_ns)
		return g_strdup("Nothing was captured in this window.");
	if (!search->services)
		return g_strdup("No service has a minute of history yet, so dwell cannot tell.");
	return g_strdup_printf("No incident: in %s, none of %s service%s was unlike its own past.",
			       text_duration(captured_ns).s, text_count(search->services).s,
			       search->services == 1 ? "" : "s");
}

static json_t *notes_json(const Search *search)
{
	json_t *notes = json_array();

	if (search->is_coarse)
		json_array_append_new(
			notes,
			json_string(
				"Time that no daemon watched was searched in rollups, so its edges are to the minute. A shorter window shows more."));
	if (search->hours_ns)
		json_array_append_new(
			notes,
			json_sprintf("The first %s has only hours' rollups, and was not searched.",
				     text_duration(search->hours_ns).s));
	return notes;
}

static Profile *load_from_store(void *store, const Query *query, Span window, GError **err)
{
	return store_load(store, window, query, err);
}

static bool list_incidents(const IncidentSource *source, const Query *query, json_t *list,
			   size_t *omitted, GError **err)
{
	Span unwatched = span_clip(source->window, (Span){ INT64_MIN, source->watched_ns });
	WindowLoader loader = source->loader.load ?
				      source->loader :
				      (WindowLoader){ load_from_store, source->store };

	return (!span_length(unwatched) ||
		search_store(source->search, source->store, unwatched, query, err)) &&
	       incidents_each(source->search->episodes, query,
			      query->limit ?: report_incidents.rows, loader, add_incident, list,
			      omitted, err);
}

json_t *incident_report_build(const IncidentSource *source, const Query *query, GError **err)
{
	g_autoptr(Profile) looked_at = profile_new();
	g_autoptr(json_t) list = json_array();
	g_autofree char *selection = query_selection(query);
	const Search *search = source->search;
	size_t omitted = 0;

	looked_at->window = source->window;
	if (!store_gaps(source->store, source->window, looked_at->gaps, err) ||
	    !list_incidents(source, query, list, &omitted, err))
		return NULL;
	g_autofree char *verdict = verdict_text(looked_at, search, list,
						json_array_size(list) + omitted);
	bool is_all_clear = !json_array_size(list) && search->services &&
			    spans_length(looked_at->gaps) < span_length(source->window);
	return json_pack("{ss sb so ss ss? so sO so s{so}}", "verdict", verdict, "all_clear",
			 is_all_clear, "window", window_json(looked_at), "scope",
			 query->viewer == EVERYONE ? "all" : "own", "selection", selection,
			 "service_count", json_count(search->services), "incidents", list,
			 "omitted", json_count(omitted), "quality", "notes", notes_json(search));
}

void incident_report_mention(json_t *rank, const Profile *profile, const GArray *episodes)
{
	g_autoptr(GArray) inside = episodes_new();
	json_t *list = json_array();

	array_each(const Episode, episode, episodes)
		if (episode_is_in(episode, profile))
			episodes_add(inside, episode, 0);
	g_autoptr(GPtrArray) incidents = incidents_by_time(inside);
	for (guint i = 0; i < incidents->len; i++)
		json_array_append_new(list, outline_json(incidents->pdata[i]));
	json_object_set_new(rank, "incidents", list);
}
