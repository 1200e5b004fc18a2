#include "report/json/import_gaps.h"

#include "model/origin.h"

#include <string.h>

typedef struct {
	const char *key;
	bool is_missing;
} Field;

static void set_null(json_t *object, const char *key)
{
	if (json_object_get(object, key))
		json_object_set_new(object, key, json_null());
}

static void mark_object(json_t *object, const Field *fields)
{
	static const char *const ids[] = { "pid", "tid" };

	for (const Field *field = fields; field->key; field++)
		if (field->is_missing)
			set_null(object, field->key);
	for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
		const json_t *id = json_object_get(object, ids[i]);
		if (json_is_integer(id) && !json_integer_value(id))
			set_null(object, ids[i]);
	}
}

static void mark_all(json_t *report, const Field *fields)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	const char *key;
	size_t index;
	json_t *inner;

	for (g_ptr_array_add(pending, report); pending->len;) {
		json_t *json = g_ptr_array_steal_index_fast(pending, pending->len - 1);
		if (json_is_object(json))
			mark_object(json, fields);
		json_object_foreach(json, key, inner)
			g_ptr_array_add(pending, inner);
		json_array_foreach(json, index, inner) g_ptr_array_add(pending, inner);
	}
}

void import_gaps_mark(json_t *report, const Profile *profile)
{
	if (!profile_is_imported(profile))
		return;

	bool lacks_runs = !profile_has_times(profile) || !profile_has_threads(profile);
	const Field fields[] = {
		{ "cpu_ns", !profile_offers(profile, METRIC_CPU) },
		{ "runnable_ns", !profile_offers(profile, METRIC_RUNNABLE) },
		{ "blocked_ns", !profile_offers(profile, METRIC_BLOCKED) },
		{ "idle_hidden_ns", !profile_offers(profile, METRIC_BLOCKED) },
		{ "thread_count", !profile_has_threads(profile) },
		{ "runs", lacks_runs },
		{ "cut_runs", lacks_runs },
		{ "total_ns", lacks_runs && !json_object_get(report, "syscalls") },
		{ "own_ns", lacks_runs },
		{ "longest_ns", lacks_runs },
		{ "throttled_ns", true },
		{ "observed_ns", true },
		{ "complete_stacks", true },
		{ "lost", true },
		{ "zoom", true },
		{ NULL },
	};
	mark_all(report, fields);

	size_t index;
	json_t *thread;
	json_array_foreach(json_object_get(report, "threads"), index, thread)
		set_null(thread, "start");
}

void import_gaps_mark_window(json_t *window, const Profile *profile)
{
	bool has_times = profile_has_times(profile) &&
			 (profile->samples->len || profile->window.end_ns != 1);
	const char *clock = window_has_date(profile->window) ? "wall" : has_times ? "boot" : NULL;

	json_object_update_new(window,
			       json_pack("{sb ss?}", "has_times", has_times, "clock", clock));
	if (has_times)
		return;
	if (!window_has_length(profile->window))
		set_null(window, "captured_ns");
	if (!window_has_date(profile->window)) {
		set_null(window, "start");
		set_null(window, "end");
	}
}

// The built-in metrics are parts of a thread's time, which one who chooses among them knows of.
static bool is_apart(const Profile *profile, Metric shown, Metric other)
{
	return other != shown &&
	       (other >= METRIC_COUNT || (shown >= METRIC_COUNT && profile_is_imported(profile)));
}

static bool has_samples(const Profile *profile, Metric metric)
{
	array_each(const Sample, sample, profile->samples)
		if (metric_counts(metric, sample))
			return true;
	return false;
}

void import_gaps_note_metrics(Profile *profile, const Query *query)
{
	g_autoptr(GString) names = g_string_new(NULL);

	array_each(const MetricInfo, info, profile->metrics)
		if (is_apart(profile, query->metric, info->id) && has_samples(profile, info->id))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "", info->name);
	// Latency is inferred from the samples of all metrics.
	if (names->len && !query->estimate)
		profile_note(profile, OTHER_METRICS_NOTE " %s; choose with --metric.", names->str);
}
