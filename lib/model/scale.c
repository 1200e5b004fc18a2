#include "model/scale.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

Short scale_unit(int exponent)
{
	Short unit = { UNIT_COUNT };

	if (exponent)
		g_snprintf(unit.s, sizeof(unit.s), "1e%d", exponent);
	return unit;
}

int scale_exponent(const char *unit)
{
	gint64 exponent = 0;

	return g_str_has_prefix(unit, "1e") &&
			       g_ascii_string_to_signed(unit + 2, 10, -MAX_SCALE_EXPONENT,
							MAX_SCALE_EXPONENT, &exponent, NULL) ?
		       (int)exponent :
		       0;
}

Short scale_exact_text(uint64_t weight, int exponent)
{
	enum { MOST_DECIMALS = 18 };
	uint64_t one = 1;
	Short text;

	for (; exponent < 0 && weight % 10 == 0; exponent++)
		weight /= 10;
	if (exponent >= 0 || exponent < -MOST_DECIMALS) {
		g_snprintf(text.s, sizeof(text.s), exponent ? "%" PRIu64 "e%d" : "%" PRIu64, weight,
			   exponent);
		return text;
	}
	for (int i = exponent; i < 0; i++)
		one *= 10;
	g_snprintf(text.s, sizeof(text.s), "%" PRIu64 ".%0*" PRIu64, weight / one, -exponent,
		   weight % one);
	return text;
}

Short scale_short_text(uint64_t weight, int exponent)
{
	long double count = (long double)weight * powl(10, exponent);
	Short text;

	if (count >= 999.5L && count < 1e18L)
		return count < 999999.5L ? text_count(llroundl(count)) :
					   text_scaled(llroundl(count), "");
	g_snprintf(text.s, sizeof(text.s), "%.3Lg", count);
	return text;
}

uint64_t scale_weigh(long double count, int exponent)
{
	long double weight = exponent ? count * powl(10, -exponent) : count;

	return count > 0 ? MAX(llroundl(weight), 1) : 0;
}

int scale_fit(long double total, int finest)
{
	int coarsest = total > 0 ? (int)ceill(log10l(total / MAX_SCALED_TOTAL)) : finest;

	return MAX(finest, coarsest);
}

static MetricInfo *find_count(const Profile *profile, Metric metric)
{
	array_each(MetricInfo, info, profile->metrics)
		if (info->id == metric &&
		    (scale_exponent(info->unit) || !strcmp(info->unit, UNIT_COUNT)))
			return info;
	return NULL;
}

static long double total_count(const Profile *profile, const MetricInfo *info)
{
	long double total = 0;

	array_each(const Sample, sample, profile->samples)
		total += metric_counts(info->id, sample) ? sample->weight : 0;
	return total * powl(10, scale_exponent(info->unit));
}

static void rescale(Profile *profile, MetricInfo *info, int exponent)
{
	int step = exponent - scale_exponent(info->unit);

	array_each(Sample, sample, profile->samples)
		if (metric_counts(info->id, sample))
			sample->weight = scale_weigh(sample->weight, step);
	g_strlcpy(info->unit, scale_unit(exponent).s, sizeof(info->unit));
}

void scale_match(Profile *one, Profile *other, Metric metric)
{
	MetricInfo *first = find_count(one, metric), *second = find_count(other, metric);

	if (!first || !second || !strcmp(first->unit, second->unit))
		return;
	int exponent = scale_fit(MAX(total_count(one, first), total_count(other, second)),
				 MIN(scale_exponent(first->unit), scale_exponent(second->unit)));
	rescale(one, first, exponent);
	rescale(other, second, exponent);
}
