// Reads the histograms that the kernel fills.
#pragma once
#include "abi/zoom.h"

#include <stdint.h>

typedef struct {
	double count, ns, squares;
} Sums;

// Of all calls that have returned, and of the slow ones among them.
typedef struct {
	Sums all, slow;
} Totals;

Totals tally_totals(const struct tally *tally, uint64_t slow_ns);
// Within 1.6% of the latency that this share of the calls did not exceed. 0 if there are none.
uint64_t tally_percentile(const struct tally *tally, double share);
void tally_add(struct tally *to, const struct tally *from);

// The least latency that falls into a bucket.
uint64_t tally_bucket_start(uint32_t bucket);
