// Once this is stripped, the nearest symbol before each busy function is an export that never runs.
#include "../truth.h"

#ifndef ROUNDS
#define ROUNDS 1
#endif

INLINE void inlined_step(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		burn(MS);
		nap(30 * MS);
	}
}

void sized_export(void)
{
	puts("never");
}

static FRAME void hidden_inner(void)
{
	inlined_step();
}

__asm__(".text\n"
	".globl unsized_export\n"
	".type unsized_export, @function\n"
	"unsized_export: ret\n");

static FRAME void hidden_outer(void)
{
	hidden_inner();
}

FRAME void library_run(void)
{
	hidden_outer();
}
