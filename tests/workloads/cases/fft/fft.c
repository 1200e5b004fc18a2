// A fixed-point FFT, as a microcontroller would have it.
#include "fft.h"

enum { SCALE_BITS = 14 };

// e^(-2 pi i / 2^stage)
static const Point roots[LOG_POINTS + 1] = {
	{ 16384, 0 },	  { -16384, 0 },    { 0, -16384 },   { 11585, -11585 }, { 15137, -6270 },
	{ 16069, -3196 }, { 16305, -1606 }, { 16364, -804 }, { 16379, -402 },	{ 16383, -201 },
	{ 16384, -101 },  { 16384, -50 },   { 16384, -25 },
};

static inline __attribute__((always_inline)) Point times(Point a, Point b)
{
	return (Point){ (a.re * b.re - a.im * b.im) >> SCALE_BITS,
			(a.re * b.im + a.im * b.re) >> SCALE_BITS };
}

// Mirrors the bits of an index, one at a time.
static uint32_t bit_reverse(uint32_t index)
{
	uint64_t mirror = 0;

	for (uint64_t bit = 1, other = 1ull << 63; other; bit *= 2, other /= 2)
		mirror += index / bit % 2 * other;
	return mirror >> (64 - LOG_POINTS);
}

// Puts the points in the order that the butterflies need.
static void reorder(Point *points)
{
	for (uint32_t i = 0; i < POINTS; i++) {
		uint32_t j = bit_reverse(i);
		Point point = points[i];
		if (i < j) {
			points[i] = points[j];
			points[j] = point;
		}
	}
}

// Merges pairs of transforms into ones of twice the length.
static void butterflies(Point *points, int stage)
{
	int half = 1 << (stage - 1);
	Point turn = roots[0];

	for (int k = 0; k < half; k++, turn = times(turn, roots[stage])) {
		for (Point *a = points + k; a < points + POINTS; a += 1 << stage) {
			Point b = times(a[half], turn);
			a[half] = (Point){ (a->re - b.re) / 2, (a->im - b.im) / 2 };
			*a = (Point){ (a->re + b.re) / 2, (a->im + b.im) / 2 };
		}
	}
}

// Transforms a signal in place.
void fft(Point *points)
{
	reorder(points);
	for (int stage = 1; stage <= LOG_POINTS; stage++)
		butterflies(points, stage);
}
