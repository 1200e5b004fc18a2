// Uses so many milliseconds of CPU time.
#include "truth.h"

static FRAME void rebuild_index(int64_t ns)
{
	burn(ns);
}

int main(int argc, char **argv)
{
	MEASURE(rebuild_index, strtoll(argv[1], NULL, 10) * MS);
	return 0;
}
