// main > outer > inner > five neighbours with known times. Built in every way, also as C++.
// It prints the CPU time of the first four.
#include "../truth.h"

#ifdef __cplusplus
namespace chain
{
#endif

INLINE int64_t cpu_ns(void)
{
	return now_on(CLOCK_THREAD_CPUTIME_ID);
}

// In slices, so that one stall of the guest cannot use up a function's time.
INLINE void spend(int ms)
{
	for (int i = 0; i < ms; i++)
		burn(MS);
}

FRAME static void sixty(void)
{
	spend(120);
}

FRAME static void thirty(void)
{
	spend(60);
}

FRAME static void ten(void)
{
	spend(20);
}

// Needs no frame, so a walk along frame pointers would skip its caller.
FRAME static void leaf(void)
{
	for (int i = 0; i < 200000; i++)
		__asm__ volatile("");
}

FRAME static void call_leaf(void)
{
	for (int i = 0; i < 30; i++)
		for (int64_t end = cpu_ns() + MS; cpu_ns() < end;)
			leaf();
}

FRAME static void sleep_in_libc(void)
{
	nap(30 * MS);
}

FRAME static void inner(void)
{
	int64_t start = cpu_ns();
	sixty();
	int64_t first = cpu_ns();
	thirty();
	int64_t second = cpu_ns();
	ten();
	int64_t third = cpu_ns();
	call_leaf();
	int64_t fourth = cpu_ns();
	sleep_in_libc();
	printf("%ld %ld %ld %ld\n", first - start, second - first, third - second, fourth - third);
}

FRAME static void outer(void)
{
	inner();
}

#ifdef __cplusplus
}
using namespace chain;
#endif

FRAME int main(void)
{
	outer();
	return 0;
}
