// Calls functions of many lengths, and prints when each call began and ended, by the wall clock.
//
//     timed SECONDS
#include "../workloads/truth.h"

#include <math.h>
#include <poll.h>

#define MAX_CALLS 1000000

static struct {
	const char *function;
	int64_t start_ns, end_ns;
} calls[MAX_CALLS];
static size_t count;
static unsigned short seed[3] = { 1, 2, 3 };

#define TIMED(name, ...)                                       \
	FRAME static void name(void)                           \
	{                                                      \
		size_t call = count++;                         \
		calls[call].function = #name;                  \
		calls[call].start_ns = now_on(CLOCK_REALTIME); \
		__VA_ARGS__;                                   \
		calls[call].end_ns = now_on(CLOCK_REALTIME);   \
	}

// Most are near the median, and a few a hundred times as long.
static int64_t some_ns(double median_ns)
{
	double normal = sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
	return (int64_t)(median_ns * exp(1.5 * normal));
}

INLINE void spin(int64_t ns)
{
	for (int64_t end = now_on(CLOCK_REALTIME) + ns; now_on(CLOCK_REALTIME) < end;)
		for (volatile int i = 0; i < 300; i++)
			;
}

TIMED(tokenize, spin(some_ns(20e3)))
TIMED(validate, spin(some_ns(5e3)))
TIMED(lookup, spin(some_ns(100e3)))
TIMED(fetch, nap(some_ns(500e3)))
TIMED(compress, spin(some_ns(300e3)))
TIMED(compact, spin(some_ns(10e6)))
TIMED(parse, tokenize(), validate())
TIMED(query, lookup(), erand48(seed) < 0.3 ? fetch() : validate())
TIMED(reply, compress(), erand48(seed) < 0.01 ? compact() : tokenize())
TIMED(handle, parse(), query(), reply())

int main(int argc, char **argv)
{
	int64_t end_ns = now_on(CLOCK_REALTIME) + strtoll(argv[1], NULL, 10) * 1000 * MS;

	memset(calls, 0, sizeof(calls));
	while (now_on(CLOCK_REALTIME) < end_ns && count < MAX_CALLS - 20) {
		handle();
		ppoll(NULL, 0, &(struct timespec){ 0, MS / 5 }, NULL);
	}
	for (size_t i = 0; i < count; i++)
		printf("%s %" PRId64 " %" PRId64 "\n", calls[i].function, calls[i].start_ns,
		       calls[i].end_ns);
	return 0;
}
