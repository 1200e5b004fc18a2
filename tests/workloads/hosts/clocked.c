// Calls one function for ever, and prints how long each call took, in nanoseconds.
// clocked MILLISECONDS_OF_WORK MILLISECONDS_BETWEEN
#include "../truth.h"

FRAME static void clocked(int64_t work_ns)
{
	for (int64_t end = now_on(CLOCK_MONOTONIC) + work_ns; now_on(CLOCK_MONOTONIC) < end;)
		for (volatile int step = 0; step < 60000; step++)
			continue;
}

int main(int argc, char **argv)
{
	long work_ms = strtol(argv[1], NULL, 10), pause_ms = strtol(argv[2], NULL, 10);

	for (;;) {
		int64_t start_ns = now_on(CLOCK_MONOTONIC);
		clocked(work_ms * MS);
		printf("%lld\n", (long long)(now_on(CLOCK_MONOTONIC) - start_ns));
		fflush(stdout);
		if (pause_ms)
			usleep(pause_ms * 1000);
	}
}
