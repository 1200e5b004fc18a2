// Calls two functions by turns, as often as its argument says. Each of them only naps, so a tick
// that hits it is one that comes as it resumes.
#include "truth.h"

static FRAME void rest_twice(void)
{
	for (int i = 0; i < 2; i++)
		nap(3 * MS);
}

static FRAME void rest_thrice(void)
{
	for (int i = 0; i < 3; i++)
		nap(2 * MS);
}

int main(int argc, char **argv)
{
	for (long turns = argc > 1 ? strtol(argv[1], NULL, 10) : 1; turns > 0; turns--) {
		rest_twice();
		rest_thrice();
	}
	return 0;
}
