#include "model/profile.h"

#include "base/text.h"

#include <string.h>

const char *const metric_names[METRIC_COUNT + 1] = { "wall",   "cpu",	  "runnable", "blocked",
						     "offcpu", "syscall", "spawn",    "task" };

const char *metric_unit(Metric metric)
{
	return metric == METRIC_SPAWN || metric >= METRIC_COUNT ? UNIT_COUNT : UNIT_NANOSECONDS;
}

// FNV-1a. Files hold these numbers, so it must never change.
Metric metric_id(const char *name)
{
	uint32_t hash = 2166136261U;

	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (!strcmp(name, metric_names[metric]))
			return metric;
	for (const char *at = name; *at; at++)
		hash = (hash ^ (uint8_t)*at) * 16777619U;
	return METRIC_FIRST_EXTRA + hash % METRIC_FIRST_EXTRA;
}

// Names reach file names, headers and messages, so they hold no control characters.
static void copy_word(char to[MAX_METRIC_BYTES + 1], const char *from)
{
	g_autofree char *valid = g_utf8_make_valid(from, -1);
	g_autoptr(GString) word = g_string_new(NULL);

	for (const char *at = valid; *at; at = g_utf8_next_char(at))
		g_string_append_unichar(
			word, g_unichar_iscntrl(g_utf8_get_char(at)) ? '?' : g_utf8_get_char(at));
	g_autofree char *bounded = text_bounded(word->str, word->len, MAX_METRIC_BYTES);
	g_strlcpy(to, bounded, MAX_METRIC_BYTES + 1);
}

MetricInfo metric_info(const char *name, const char *unit)
{
	MetricInfo info = {};

	copy_word(info.name, *name ? name : "samples");
	copy_word(info.unit, *unit ? unit : UNIT_COUNT);
	info.id = metric_id(info.name);
	if (info.id < METRIC_COUNT && strcmp(info.unit, metric_unit(info.id)) != 0) {
		g_autofree char *longer = g_strconcat(info.name, "_", info.unit, NULL);
		copy_word(info.name, longer);
		info.id = metric_id(info.name);
	}
	return info;
}

void metric_set_event(MetricInfo *info, const char *event, uint64_t period)
{
	copy_word(info->event, event);
	info->period = period;
}

bool metric_counts(Metric metric, const Sample *sample)
{
	switch (metric) {
	case METRIC_WALL:
		return sample->kind <= SAMPLE_BLOCKED;
	case METRIC_CPU:
		return sample->kind == SAMPLE_CPU;
	case METRIC_RUNNABLE:
		return sample->kind == SAMPLE_RUNNABLE;
	case METRIC_BLOCKED:
		return sample->kind == SAMPLE_BLOCKED;
	case METRIC_OFFCPU:
		return sample->kind == SAMPLE_RUNNABLE || sample->kind == SAMPLE_BLOCKED;
	case METRIC_SYSCALL:
		return sample->kind <= SAMPLE_BLOCKED && sample->syscall;
	case METRIC_SPAWN:
		return sample->kind == SAMPLE_SPAWN;
	case METRIC_TASK:
		return sample->kind == SAMPLE_TASK;
	default:
		return sample->kind == SAMPLE_EXTRA && sample->metric == metric;
	}
}

static MetricInfo *find_listed(const Profile *profile, Metric metric)
{
	array_each(MetricInfo, info, profile->metrics)
		if (info->id == metric)
			return info;
	return NULL;
}

bool profile_add_metric(Profile *profile, const MetricInfo *info, GError **err)
{
	MetricInfo *known = find_listed(profile, info->id);

	if (known && (strcmp(known->name, info->name) != 0 || strcmp(known->unit, info->unit) != 0))
		return fail(err, ERROR_FAILED,
			    "the metric %s (%s) cannot be told from %s (%s); rename one",
			    info->name, info->unit, known->name, known->unit);
	if (!known && profile->metrics->len >= MAX_METRICS)
		return fail(err, ERROR_FAILED, "a profile holds at most %d metrics; leave out %s",
			    MAX_METRICS, info->name);
	if (known)
		known->is_default |= info->is_default;
	else
		g_array_append_vals(profile->metrics, info, 1);
	return true;
}

MetricInfo profile_metric(const Profile *profile, Metric metric)
{
	const MetricInfo *listed = find_listed(profile, metric);

	return listed ? *listed :
			metric_info(metric < METRIC_COUNT ? metric_names[metric] : "unknown",
				    metric_unit(metric));
}

static const MetricInfo *find_default(const Profile *profile)
{
	array_each(const MetricInfo, info, profile->metrics)
		if (info->is_default)
			return info;
	return NULL;
}

Metric profile_default_metric(const Profile *profile)
{
	const MetricInfo *info = find_default(profile);
	return info ? info->id : METRIC_WALL;
}

bool profile_is_imported(const Profile *profile)
{
	return find_default(profile);
}

bool profile_lists(const Profile *profile, Metric metric)
{
	return find_listed(profile, metric);
}

bool profile_offers(const Profile *profile, Metric metric)
{
	bool has_waits = find_listed(profile, METRIC_RUNNABLE) &&
			 find_listed(profile, METRIC_BLOCKED);

	return find_listed(profile, metric) || (metric < METRIC_COUNT && !find_default(profile)) ||
	       (metric == METRIC_OFFCPU && has_waits) ||
	       (metric == METRIC_WALL && has_waits && find_listed(profile, METRIC_CPU));
}

GArray *profile_metrics(const Profile *profile)
{
	GArray *offered = array_new(MetricInfo);

	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (profile_offers(profile, metric))
			g_array_append_vals(offered,
					    (MetricInfo[]){ profile_metric(profile, metric) }, 1);
	array_each(const MetricInfo, info, profile->metrics)
		if (info->id >= METRIC_COUNT)
			g_array_append_vals(offered, info, 1);
	array_each(MetricInfo, info, offered)
		info->is_default = info->id == profile_default_metric(profile);
	return offered;
}
