// Counts that are not whole numbers, or too large for one. Weights are integers, so such a metric
// has a power of ten as its unit: with the unit "1e-2", a weight of 45 stands for 0.45.
#pragma once
#include "base/text.h"
#include "model/profile.h"

// Up to this total, weights stay exact as doubles, in JSON and in the page.
#define MAX_SCALED_TOTAL 9e15
#define MAX_SCALE_EXPONENT 320

// UNIT_COUNT for 0.
Short scale_unit(int exponent);
// 0 for a unit that is no power of ten.
int scale_exponent(const char *unit);

// The count that a weight stands for: exactly, or to three significant digits.
Short scale_exact_text(uint64_t weight, int exponent);
Short scale_short_text(uint64_t weight, int exponent);

// Rounds a count to a weight. One that is not 0 weighs at least 1, so that its stack stays.
uint64_t scale_weigh(long double count, int exponent);
// The lowest exponent from finest upwards at which total is within MAX_SCALED_TOTAL.
int scale_fit(long double total, int finest);

// Gives a metric the same unit in both profiles, if both count it, in different powers of ten.
void scale_match(Profile *one, Profile *other, Metric metric);
