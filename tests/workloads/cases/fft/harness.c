// The layers of a benchmark harness, with the FFT at the bottom.
#include "fft.h"

#include <stdio.h>

enum { TRIALS = 4, ITERATIONS = 100 };

typedef struct {
	const char *name;
	long (*body)(void);
} Benchmark;

// Transforms one square wave.
static long spectrum(void)
{
	static Point points[POINTS];

	for (int i = 0; i < POINTS; i++)
		points[i] = (Point){ i & 64 ? 8000 : -8000, 0 };
	fft(points);
	return points[POINTS / 128].im;
}

// Calls a benchmark's body once.
static long invoke(const Benchmark *benchmark)
{
	return benchmark->body();
}

// Repeats it often enough to be timed.
static long run_trial(const Benchmark *benchmark)
{
	long sum = 0;

	for (int i = 0; i < ITERATIONS; i++)
		sum += invoke(benchmark);
	return sum;
}

// Runs a benchmark's trials, and prints their checksums.
static void run_benchmark(const Benchmark *benchmark)
{
	for (int trial = 0; trial < TRIALS; trial++)
		printf("%s: %ld\n", benchmark->name, run_trial(benchmark));
}

// Runs every benchmark that is registered.
static void run_suite(const Benchmark *benchmarks)
{
	for (; benchmarks->name; benchmarks++)
		run_benchmark(benchmarks);
}

int main(void)
{
	run_suite((Benchmark[]){ { "spectrum", spectrum }, { NULL } });
	return 0;
}
