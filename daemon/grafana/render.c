#include "grafana/render.h"

#include "base/text.h"
#include "grafana/graphs.h"
#include "grafana/types.h"

#include <string.h>

typedef struct {
	const char *query, *from, *until;
} Names;

// Drilldown sends milliseconds, and people write now-1h.
static bool read_time(const Request *request, const char *name, int64_t *time_ms, GError **err)
{
	const char *text = request_parameter(request, name);
	int64_t time_ns = 0;

	if (text && !text_parse_instant(text + (g_str_has_prefix(text, "now-") ? strlen("now") : 0),
					clock_ns(CLOCK_REALTIME), &time_ns, err)) {
		g_prefix_error(err, "%s: ", name);
		return false;
	}
	*time_ms = time_ns / MILLISECOND;
	return true;
}

static bool read_side(GrafanaCall *call, Names names, Querier__V1__GraphRequest *side, GError **err)
{
	const char *query = request_parameter(call->request, names.query);
	const char *nodes = request_parameter(call->request, "max-nodes") ?:
				    request_parameter(call->request, "maxNodes");

	if (!query)
		return fail(err, ERROR_USAGE, "%s is missing; write it like %s{comm=\"nginx\"}",
			    names.query, profile_types[0].id);
	if (nodes && !g_ascii_string_to_signed(nodes, 10, -1, INT64_MAX, &side->max_nodes, NULL))
		return fail(err, ERROR_USAGE, "max-nodes must be a whole number");
	g_autofree char *type_id = g_strndup(query, strcspn(query, "{"));
	side->label_selector = call_text(call, query + strlen(type_id));
	side->profile_typeid = call_text(call, g_strstrip(type_id));
	return read_time(call->request, names.from, &side->start, err) &&
	       read_time(call->request, names.until, &side->end, err);
}

static json_t *flamebearer(const Querier__V1__Graph *graph)
{
	json_t *names = json_array(), *levels = json_array();

	for (size_t i = 0; i < graph->n_names; i++)
		json_array_append_new(names, json_string(graph->names[i]));
	for (size_t i = 0; i < graph->n_levels; i++) {
		json_t *values = json_array();
		for (size_t k = 0; k < graph->levels[i]->n_values; k++)
			json_array_append_new(values, json_integer(graph->levels[i]->values[k]));
		json_array_append_new(levels, values);
	}
	return json_pack("{so so sI sI}", "names", names, "levels", levels, "numTicks",
			 (json_int_t)graph->total, "maxSelf", (json_int_t)graph->max_self);
}

// Readers of this format take time to be samples at some rate.
static json_t *metadata(Metric metric, bool is_diff)
{
	bool is_count = metric == METRIC_SPAWN;

	return json_pack("{ss ss ss sI}", "format", is_diff ? "double" : "single", "name",
			 metric_names[metric], "units", is_count ? "objects" : "samples",
			 "sampleRate", (json_int_t)(is_count ? 1 : SECOND));
}

static bool merge(GrafanaCall *call, bool is_diff, Querier__V1__GraphRequest *left,
		  Querier__V1__GraphResponse *reply, GError **err)
{
	Querier__V1__GraphRequest right = QUERIER__V1__GRAPH_REQUEST__INIT;

	if (!is_diff)
		return read_side(call, (Names){ "query", "from", "until" }, left, err) &&
		       answer_graph(call, left, reply, err);
	return read_side(call, (Names){ "leftQuery", "leftFrom", "leftUntil" }, left, err) &&
	       read_side(call, (Names){ "rightQuery", "rightFrom", "rightUntil" }, &right, err) &&
	       answer_diff(call, &(Querier__V1__DiffRequest){ .left = left, .right = &right },
			   reply, err);
}

static bool render_dot(GrafanaCall *call, Answer *answer, GError **err)
{
	Querier__V1__GraphRequest request = QUERIER__V1__GRAPH_REQUEST__INIT;

	if (!read_side(call, (Names){ "query", "from", "until" }, &request, err))
		return false;
	const char *dot = merge_as_dot(call, &request, err);
	if (dot)
		answer_text(answer, PLAIN_TEXT, g_string_new(dot));
	return dot;
}

// Both parameters are about the timeline that Pyroscope sends with a graph.
static bool refuse_timelines(const Request *request, GError **err)
{
	const char *group = request_parameter(request, "groupBy") ?: "";
	const char *aggregation = request_parameter(request, "aggregation") ?: "sum";

	return (!*group && !strcmp(aggregation, "sum")) ||
	       fail(err, ERROR_UNIMPLEMENTED,
		    "%s: this route gives the sum of all, and no timeline; SelectSeries has those",
		    *group ? "groupBy" : "aggregation");
}

bool render_graph(GrafanaCall *call, bool is_diff, Answer *answer, GError **err)
{
	const char *format = request_parameter(call->request, "format") ?: "json";
	Querier__V1__GraphRequest left = QUERIER__V1__GRAPH_REQUEST__INIT;
	Querier__V1__GraphResponse reply = QUERIER__V1__GRAPH_RESPONSE__INIT;

	if (!refuse_timelines(call->request, err))
		return false;
	if (!is_diff && !strcmp(format, "dot"))
		return render_dot(call, answer, err);
	if (strcmp(format, "json") != 0)
		return fail(err, ERROR_UNIMPLEMENTED,
			    "format: only json%s is given here; /debug/pprof/ has other formats",
			    is_diff ? "" : " or dot");
	if (!merge(call, is_diff, &left, &reply, err))
		return false;

	const Querier__V1__Graph *graph = reply.flamegraph ?: &(Querier__V1__Graph){};
	json_t *json =
		json_pack("{si so so}", "version", 1, "flamebearer", flamebearer(graph), "metadata",
			  metadata(profile_type_find(left.profile_typeid, NULL)->metric, is_diff));
	if (is_diff) {
		json_object_set_new(json, "leftTicks", json_integer(graph->leftticks));
		json_object_set_new(json, "rightTicks", json_integer(graph->rightticks));
	}
	answer_json(answer, json);
	return true;
}
