// Two functions with the same code and a caller each, and one function with two names.
#include "../truth.h"

// Not FRAME, which forbids gcc to fold.
#define TWIN static __attribute__((noinline))

void call_methods(void);
volatile int calls;

TWIN void sum_prices(void)
{
	burn(300 * MS);
}

TWIN void sum_weights(void)
{
	burn(300 * MS);
}

FRAME void bill(void)
{
	sum_prices();
	calls += 1;
}

FRAME void ship(void)
{
	sum_weights();
	calls += 2;
}

FRAME void only(void)
{
	calls += 3;
}

void only_alias(void) __attribute__((alias("only")));

int main(void)
{
	bill();
	ship();
	only_alias();
	call_methods();
	return 0;
}
