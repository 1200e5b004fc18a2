// Calls one function again and again, as often as its argument says, with a brief pause between.
// That function has a large frame, so its stack takes long to copy.
#include "truth.h"

#include <sys/resource.h>

static FRAME void rest_deep(void)
{
	char room[24 * 1024];

	memset(room, 0, sizeof(room));
	for (int i = 0; i < 2; i++)
		nap(3 * MS);
	__asm__ volatile("" : : "r"(room) : "memory");
}

static inline long switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

	// The first pause gets a stack, by which the place of the others is known.
	for (long i = 0; i < calls; i++) {
		// A brief nap can be over before the thread has left its CPU.
		for (long before = switches(); switches() == before;)
			nap(i ? MS / 2 : 20 * MS);
		rest_deep();
	}
	return 0;
}
