// Code that the C library calls. Built with musl, whose own frames have no unwind tables.
#include "../truth.h"

#include <signal.h>

FRAME static int compare(const void *a, const void *b)
{
	burn(50 * MS);
	return 0;
}

FRAME static void handle(int signal)
{
	burn(50 * MS);
}

FRAME static void *in_thread(void *unused)
{
	int pair[2] = {};

	qsort(pair, 2, sizeof(*pair), compare);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL);
	raise(SIGUSR1);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
}
