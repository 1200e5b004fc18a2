// Causes page faults, context switches and migrations in a function each, and prints the kernel's
// own count of them.
#include "truth.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define PAGES 600
#define NAPS 60
#define HOPS 40

static FRAME void touch_pages(void)
{
	size_t page = getpagesize();
	volatile char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
}

static FRAME void take_naps(void)
{
	for (int i = 0; i < NAPS; i++)
		nap(5 * MS);
}

static FRAME void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		abort();
}

static FRAME void hop(void)
{
	for (int i = 1; i <= HOPS; i++)
		move_to(i % 2);
}

static struct rusage usage(void)
{
	struct rusage now;

	getrusage(RUSAGE_THREAD, &now);
	return now;
}

int main(void)
{
	move_to(0);
	struct rusage start = usage();
	touch_pages();
	struct rusage touched = usage();
	take_naps();
	struct rusage rested = usage();
	hop();
	printf("{\"faults\": %ld, \"switches\": %ld, \"migrations\": %d}\n",
	       touched.ru_minflt + touched.ru_majflt - start.ru_minflt - start.ru_majflt,
	       rested.ru_nvcsw + rested.ru_nivcsw - touched.ru_nvcsw - touched.ru_nivcsw, HOPS);
	return 0;
}
