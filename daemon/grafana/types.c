#include "grafana/types.h"

#include "base/text.h"
#include "grafana/call.h"

#include <string.h>

// Grafana knows the first id, and shows its timeline in cores. All are the ids that Pyroscope
// gives to what dwell pushes, so that a query can move between the two.
const ProfileType profile_types[TYPE_COUNT] = {
	{ "process_cpu:cpu:nanoseconds:cpu:nanoseconds", "process_cpu", METRIC_CPU },
	{ "offcpu:offcpu:nanoseconds:offcpu:nanoseconds", "offcpu", METRIC_OFFCPU },
	{ "wall:wall:nanoseconds:wall:nanoseconds", "wall", METRIC_WALL },
	{ "syscall:syscall:nanoseconds:syscall:nanoseconds", "syscall", METRIC_SYSCALL },
	{ "spawn:spawn:count:spawn:count", "spawn", METRIC_SPAWN },
	{ "task:task:nanoseconds:task:nanoseconds", "task", METRIC_TASK },
};

const ProfileType *profile_type_find(const char *id, GError **err)
{
	g_autoptr(GString) known = g_string_new(NULL);

	for (const ProfileType *type = profile_types; type < profile_types + TYPE_COUNT; type++) {
		if (!strcmp(id, type->id))
			return type;
		g_string_append_printf(known, "%s%s", known->len ? ", " : "", type->id);
	}
	return fail_null(err, ERROR_USAGE, "\"%.100s\" is not a profile type of dwell; use %s", id,
			 known->str);
}

// The same for any window. Grafana's health check makes this call, so it reads nothing.
bool answer_types(GrafanaCall *call, const void *request, void *out, GError **err)
{
	Querier__V1__ProfileTypesResponse *reply = out;

	reply->n_profile_types = TYPE_COUNT;
	reply->profile_types = call_messages(call, &querier__v1__profile_type__descriptor,
					     TYPE_COUNT);
	for (size_t i = 0; i < TYPE_COUNT; i++) {
		Querier__V1__ProfileType *type = reply->profile_types[i];
		Metric metric = profile_types[i].metric;
		type->id = call_text(call, profile_types[i].id);
		type->name = call_text(call, profile_types[i].name);
		type->sample_type = type->period_type = call_text(call, metric_names[metric]);
		type->sample_unit = type->period_unit = call_text(call, metric_unit(metric));
	}
	return true;
}

// Told that there is no data, Drilldown shows how to install Pyroscope's agents instead of its
// views. A daemon that has only just started will have some by the next call.
bool answer_stats(GrafanaCall *call, const void *request, void *out, GError **err)
{
	Querier__V1__GetProfileStatsResponse *reply = out;
	Span history;

	if (!store_span(call->asked->store, &history, err))
		return false;
	reply->data_ingested = span_length(history) || call->asked->served->capture;
	reply->oldest_profile_time = history.start_ns / MILLISECOND;
	reply->newest_profile_time = (history.end_ns + MILLISECOND - 1) / MILLISECOND;
	return true;
}
