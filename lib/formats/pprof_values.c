#include "formats/pprof_reader.h"

#include "base/clock.h"
#include "base/text.h"

#include <string.h>

// The text of the sample's label, or "".
static const char *label_of(PprofReader *reader, const Pprof__Sample *sample, const char *key)
{
	for (size_t i = 0; i < sample->n_label; i++)
		if (!strcmp(text_of(reader, sample->label[i]->key), key))
			return text_of(reader, sample->label[i]->str);
	return "";
}

int pprof_kind_of(PprofReader *reader, const Pprof__Sample *sample, Metric metric)
{
	if (metric >= METRIC_COUNT)
		return SAMPLE_EXTRA;
	if (metric == METRIC_TASK)
		return SAMPLE_TASK;
	if (metric == METRIC_CPU || metric == METRIC_SPAWN)
		return metric == METRIC_CPU ? SAMPLE_CPU : SAMPLE_SPAWN;
	int state = find_name(state_names, STATE_COUNT, label_of(reader, sample, "state"));
	Sample probe = { .kind = state, .syscall = *label_of(reader, sample, "syscall") != '\0' };
	return state >= 0 && metric_counts(metric, &probe) ? state : -1;
}

static bool tells_all_kinds(PprofReader *reader, Metric metric)
{
	for (size_t i = 0; i < reader->in->n_sample; i++)
		if (pprof_kind_of(reader, reader->in->sample[i], metric) < 0)
			return false;
	return true;
}

// As pprof knows them: in any case, and also in the plural. Any other stays as it is.
const char *pprof_base_unit(const char *unit, uint64_t *factor)
{
	static const struct {
		const char *names, *base;
		uint64_t factor;
	} units[] = {
		{ "ns nanosecond", UNIT_NANOSECONDS, 1 },
		{ "us μs µs microsecond", UNIT_NANOSECONDS, MICROSECOND },
		{ "ms millisecond", UNIT_NANOSECONDS, MILLISECOND },
		{ "s sec second", UNIT_NANOSECONDS, SECOND },
		{ "hr hour", UNIT_NANOSECONDS, HOUR },
		{ "b byte", UNIT_BYTES, 1 },
		{ "kb kbyte kilobyte", UNIT_BYTES, 1 << 10 },
		{ "mb mbyte megabyte", UNIT_BYTES, 1 << 20 },
		{ "gb gbyte gigabyte", UNIT_BYTES, 1 << 30 },
	};
	g_autofree char *lower = g_ascii_strdown(unit, -1);

	if (g_utf8_strlen(lower, -1) > 2 && g_str_has_suffix(lower, "s"))
		lower[strlen(lower) - 1] = '\0';
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (text_matches_glob(units[i].names, lower))
			return *factor = units[i].factor, units[i].base;
	return *factor = 1, unit;
}

static bool has_negatives(const Pprof__Profile *in, size_t column)
{
	for (size_t i = 0; i < in->n_sample; i++)
		if (in->sample[i]->value[column] < 0)
			return true;
	return false;
}

// Samples of two built-in metrics would count each other's time, so only the first is one.
static void describe_columns(PprofReader *reader)
{
	size_t counter = NO_COLUMN;
	bool has_built_in = false;

	for (size_t i = 0; i < reader->in->n_sample_type; i++) {
		const char *name = text_of(reader, reader->in->sample_type[i]->type);
		uint64_t factor;
		const char *unit =
			pprof_base_unit(text_of(reader, reader->in->sample_type[i]->unit), &factor);
		MetricInfo metric = metric_info(name, unit);
		if (has_built_in || !tells_all_kinds(reader, metric.id))
			metric = extra_metric(metric.name, metric.unit);
		has_built_in |= metric.id < METRIC_COUNT;
		if (!strcmp(metric.unit, UNIT_COUNT) &&
		    !(i == 1 && !counter &&
		      (!strcmp(reader->columns[0].metric.name, "samples") ||
		       !strcmp(reader->columns[0].metric.name, "records"))))
			counter = i;
		reader->columns[i] =
			(ValueColumn){ metric, has_negatives(reader->in, i) ? 0 : factor, counter };
	}
}

// Our own wall profile holds the narrower metrics too.
static bool list_parts(PprofReader *reader, Metric whole, GError **err)
{
	for (int part = METRIC_CPU; part <= METRIC_SYSCALL; part++) {
		MetricInfo info = metric_info(metric_names[part], UNIT_NANOSECONDS);
		bool is_part = whole == METRIC_WALL ||
			       (whole == METRIC_OFFCPU &&
				(part == METRIC_RUNNABLE || part == METRIC_BLOCKED));
		if (is_part && !import_metric(reader->import, &info, err))
			return false;
	}
	return true;
}

// The one that the file names, or else the last. NULL if all are left out.
static ValueColumn *choose_default(PprofReader *reader)
{
	const Pprof__Profile *in = reader->in;
	ValueColumn *chosen = NULL;

	for (size_t i = 0; i < in->n_sample_type; i++) {
		if (!reader->columns[i].factor)
			continue;
		chosen = &reader->columns[i];
		if (in->default_sample_type && string_of(reader, in->sample_type[i]->type) ==
						       string_of(reader, in->default_sample_type))
			break;
	}
	return chosen;
}

// In a heap profile of some seconds, what was allocated has grown, but what is in use can shrink.
static bool list_column(PprofReader *reader, ValueColumn *column, GError **err)
{
	Profile *profile = reader->import->profile;
	MetricInfo *metric = &column->metric;
	bool is_default = metric->is_default;

	if (!column->factor) {
		profile_note(
			profile,
			"%s is left out, because it has negative values, as a difference does; give both profiles to `dwell diff`.",
			metric->name);
		return true;
	}
	if (profile_lists(profile, metric->id))
		*metric = import_unused_metric(profile, metric->name, metric->unit);
	metric->is_default = is_default;
	return import_metric(reader->import, metric, err) && list_parts(reader, metric->id, err);
}

bool pprof_list_metrics(PprofReader *reader, GError **err)
{
	if (reader->in->n_sample_type > MAX_METRICS)
		return import_fail(reader->import, err,
				   "it has more than %d sample types, the limit", MAX_METRICS);
	describe_columns(reader);
	ValueColumn *chosen = choose_default(reader);
	if (!chosen)
		return import_fail(reader->import, err, NEGATIVE_VALUES);
	chosen->metric.is_default = true;
	for (size_t i = 0; i < reader->in->n_sample_type; i++)
		if (!list_column(reader, &reader->columns[i], err))
			return false;
	return true;
}
