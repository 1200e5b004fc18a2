// Uses so many milliseconds of CPU time.
#include "truth.h"

static FRAME void rebuild_index(int64_t ns)
{
	for (int64_t end = now_on(CLOCK_THREAD_CPUTIME_ID) + ns;
	     now_on(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 1000000; i++)
			;
}

int main(int argc, char **argv)
{
	MEASURE(rebuild_index, strtoll(argv[1], NULL, 10) * MS);
	return 0;
}
