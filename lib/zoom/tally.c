#include "zoom/tally.h"

#include <glib.h>
#include <math.h>

uint64_t tally_bucket_start(uint32_t bucket)
{
	uint32_t shift = MAX(bucket >> BUCKET_BITS, 1) - 1;
	return (uint64_t)(bucket - (shift << BUCKET_BITS)) << shift;
}

static uint64_t bucket_middle(uint32_t bucket)
{
	return (tally_bucket_start(bucket) + tally_bucket_start(bucket + 1)) / 2;
}

static void add_calls(Sums *sums, double count, double ns)
{
	sums->count += count;
	sums->ns += count * ns;
	sums->squares += count * ns * ns;
}

Totals tally_totals(const struct tally *tally, uint64_t slow_ns)
{
	uint32_t last = bucket_of(tally->longest_ns), first_slow = bucket_of(slow_ns);
	Totals totals = {};

	for (uint32_t i = 0; i <= last; i++) {
		double count = (double)tally->buckets[i];
		if (count)
			add_calls(&totals.all, count, (double)bucket_middle(i));
		if (count && i >= first_slow)
			add_calls(&totals.slow, count, (double)bucket_middle(i));
	}
	return totals;
}

uint64_t tally_percentile(const struct tally *tally, double share)
{
	uint64_t wanted = (uint64_t)ceil(share * (double)tally->returned), seen = 0;

	for (uint32_t i = 0; i < BUCKET_COUNT; i++)
		if ((seen += tally->buckets[i]) >= wanted)
			return MIN(bucket_middle(i), tally->longest_ns);
	return tally->longest_ns;
}

void tally_add(struct tally *to, const struct tally *from)
{
	to->returned += from->returned;
	to->abandoned += from->abandoned;
	to->sum_ns += from->sum_ns;
	to->longest_ns = MAX(to->longest_ns, from->longest_ns);
	to->has_many_targets |= from->has_many_targets;
	for (uint32_t i = 0; i < BUCKET_COUNT; i++)
		to->buckets[i] += from->buckets[i];
}
