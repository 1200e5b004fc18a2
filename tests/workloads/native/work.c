// Burns in a function whose name is WORK. Two builds differ in nothing else. As a program:
//   work MS [wait]
#include "../truth.h"

#ifndef WORK
#define WORK old_work
#endif

FRAME void WORK(int ms)
{
	burn(ms * MS);
}

FRAME void run_plugin(int ms)
{
	WORK(ms);
}

int main(int argc, char **argv)
{
	if (argc > 2)
		wait_for_go();
	WORK((int)strtol(argv[1], NULL, 10));
	if (argc > 2)
		wait_for_go();
	return 0;
}
