#include "analysis/histogram.h"

int histogram_bucket(uint64_t ns)
{
	int log = (int)g_bit_storage(ns) - 1;

	return log < 6 ? 0 : MIN(2 * (log - 6) + (int)(ns >> (log - 1) & 1), LATENCY_BUCKETS - 1);
}

uint64_t bucket_start(int bucket)
{
	return bucket ? (2ULL + bucket % 2) << (bucket / 2 + 5) : 0;
}

uint64_t histogram_percentile(const Histogram *histogram, double share, uint64_t largest)
{
	double count = 0;

	for (int i = 0; i < LATENCY_BUCKETS; i++)
		count += (double)histogram->counts[i];
	double wanted = share * count;
	for (int i = 0; count > 1 && i < LATENCY_BUCKETS; i++) {
		double here = (double)histogram->counts[i];
		uint64_t end = i + 1 < LATENCY_BUCKETS ? MIN(bucket_start(i + 1), largest) :
							 largest;
		uint64_t start = MIN(bucket_start(i), end);
		if (here > 0 && wanted <= here)
			return start + (uint64_t)((double)(end - start) * wanted / here);
		wanted -= here;
	}
	return largest;
}
