#include "model/query.h"

#include "base/text.h"
#include "model/origin.h"
#include "model/scale.h"

#include <string.h>

const char *const estimate_names[] = { "weights", "conservative", "aggressive", NULL };
const char *const normalize_names[] = { "second", "total", "none", NULL };

Query *query_new(void)
{
	Query query = {
		.now_ns = clock_ns(CLOCK_REALTIME),
		.since_ns = -1,
		.until_ns = -1,
		.selector = selector_new(),
		.viewer = EVERYONE,
		.baseline_since_ns = -1,
		.baseline_until_ns = -1,
		.fail_above = -1,
	};
	return g_memdup2(&query, sizeof(query));
}

void query_free(Query *query)
{
	selector_free(query->selector);
	g_clear_pointer(&query->baseline_selector, selector_free);
	g_clear_pointer(&query->baseline, profile_free);
	g_free(query->function);
	g_free(query->module);
	g_free(query->path);
	g_free(query->waiting_on);
	g_free(query->view);
	g_clear_pointer(&query->through, g_ptr_array_unref);
	g_free(query);
}

static bool check_metric(const MetricInfo *wanted, Profile *profile, const char *side, GError **err)
{
	g_autoptr(GArray) offered = profile_metrics(profile);
	g_autoptr(GString) names = g_string_new(NULL);

	array_each(const MetricInfo, info, offered) {
		if (!strcmp(info->name, wanted->name))
			return true;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", info->name);
	}
	// Where nothing was captured, nothing says what could have been.
	if (!profile->samples->len && spans_length(profile->gaps) >= span_length(profile->window))
		return profile_add_metric(profile, wanted, err);
	return fail(err, ERROR_USAGE, "metric: \"%s\" is not one of%s: %s", wanted->name, side,
		    names->str);
}

bool query_choose_metric(Query *query, Profile *profile, GError **err)
{
	if (!origin_allows_query(profile, query, err))
		return false;
	// Latency is inferred from the samples of any metric.
	if (query->estimate && !profile_offers(profile, METRIC_WALL))
		return true;
	if (!*query->metric_name && query->metric == METRIC_WALL && !query->estimate)
		query->metric = profile_default_metric(profile);
	if (query->baseline)
		scale_match(profile, query->baseline, query->metric);
	MetricInfo info = profile_metric(profile, query->metric);

	if (*query->metric_name) {
		info = metric_info(query->metric_name, info.unit);
		if (!check_metric(&info, profile, "", err))
			return false;
	}
	if (!query->baseline)
		return true;
	if (!check_metric(&info, query->baseline, " the baseline's", err))
		return false;
	MetricInfo before = profile_metric(query->baseline, query->metric);
	return !strcmp(before.unit, info.unit) || !profile->samples->len ||
	       fail(err, ERROR_USAGE,
		    "metric: %s is in %s, but in %s in the baseline; choose another", info.name,
		    info.unit, before.unit);
}

bool query_adds_tasks(const Query *query)
{
	return query->metric == METRIC_WALL && !query->idle && !query->slow && !query->estimate;
}

bool query_names_baseline(const Query *query)
{
	return query->baseline_since_ns >= 0 || query->baseline_until_ns >= 0 ||
	       query->baseline_selector;
}

Query query_for_baseline(const Query *query, Span window, bool same_source)
{
	Query other = *query;

	other.seconds_ns = 0;
	other.now_ns = MAX(query->now_ns, window.end_ns);
	other.since_ns = query->baseline_since_ns;
	other.until_ns = query->baseline_until_ns;
	if (query->baseline_selector) {
		other.selector = query->baseline_selector;
		other.pid = other.children = 0;
	}
	if (!same_source)
		return other;
	if (other.since_ns < 0 && other.until_ns < 0)
		other.until_ns = query->baseline_selector ? window.end_ns : window.start_ns;
	if (other.since_ns < 0)
		other.since_ns = MAX(other.until_ns - span_length(window), 0);
	// It stops where the window begins, if it would run into that.
	if (other.until_ns < 0)
		other.until_ns = MIN(other.since_ns + span_length(window),
				     other.since_ns < window.start_ns ? window.start_ns :
									INT64_MAX);
	return other;
}

int64_t query_default_length(const Query *query, int64_t longest_ns)
{
	return query->only_end ? MIN(SECOND, longest_ns) : longest_ns;
}

bool query_window_in(const Query *query, Span recording, Span *window, GError **err)
{
	if (query->seconds_ns)
		return fail(
			err, ERROR_USAGE,
			"--seconds waits for a daemon's next seconds; for a recording use --since and --until");
	window->end_ns = query->until_ns < 0 ? recording.end_ns : query->until_ns;
	int64_t length_ns = query_default_length(query,
						 MAX(window->end_ns - recording.start_ns, 0));
	// The last moment that a recording has may lie before until.
	int64_t last_ns = query->only_end ? MIN(window->end_ns, recording.end_ns) : window->end_ns;
	window->start_ns = query->since_ns < 0 ? last_ns - length_ns : query->since_ns;
	window->end_ns = MAX(window->start_ns, window->end_ns);
	return true;
}

char *query_selection(const Query *query)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (query->pid)
		g_string_printf(text, "pid %u%s", query->pid,
				query->children ? " and its descendants" : "");
	if (!selector_is_empty(query->selector))
		selector_print(query->selector, g_string_append(text, text->len ? " with " : ""));
	if (query->waiting_on)
		g_string_append_printf(text, "%swaiting on %s", text->len ? ", " : "",
				       query->waiting_on);
	return text->len ? g_strdup(text->str) : NULL;
}
