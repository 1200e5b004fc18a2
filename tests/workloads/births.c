// Starts and joins threads that do nothing, as many as its argument says. Their ticks come as they
// begin and end.
#include "truth.h"

static FRAME void *do_nothing(void *unused)
{
	return NULL;
}

int main(int argc, char **argv)
{
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left > 0; left--) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
			abort();
	}
	return 0;
}
