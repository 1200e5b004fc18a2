// More kinds of stack and syscall than any table holds, always the same ones; then one hot stack.
#include "truth.h"

#include <sys/wait.h>

#define DEPTH 17
#define FIRST_UNASSIGNED 1000

static void descend(int depth);
static volatile int sink;

FRAME static void left(int depth)
{
	descend(depth - 1);
}

FRAME static void right(int depth)
{
	descend(depth - 1);
}

FRAME static void descend(int depth)
{
	for (int i = 0; !depth && i < 1000; i++)
		sink = i;
	if (depth) {
		left(depth);
		right(depth);
	}
}

FRAME static void hot(void)
{
	for (long i = 0; i < 100000000; i++)
		sink = (int)i;
}

int main(void)
{
	for (int child = 0; child < 20; child++) {
		if (fork() == 0) {
			for (int number = 0; number < 50; number++)
				syscall(FIRST_UNASSIGNED + number);
			_exit(0);
		}
		wait(NULL);
	}
	descend(DEPTH);
	MEASURE(hot);
	return 0;
}
