// Durations in the buckets of CallCounts, each at most 50% wide.
#pragma once
#include "model/profile.h"

typedef struct {
	uint64_t counts[LATENCY_BUCKETS];
} Histogram;

int histogram_bucket(uint64_t ns);
uint64_t bucket_start(int bucket);
// Assumes that the values in a bucket are spread evenly over it, up to the largest of all.
uint64_t histogram_percentile(const Histogram *histogram, double share, uint64_t largest);
