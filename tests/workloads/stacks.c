// Spends time, on and off the CPU, under stacks that are hard to unwind.
#include "truth.h"

#include <signal.h>

static volatile int sink;
static int64_t length_ns = 150 * MS;

FRAME static void frameless_leaf(void)
{
	for (int i = 0; i < 20000; i++)
		sink = i;
}

FRAME static void work(void)
{
	for (int64_t end = now_on(CLOCK_THREAD_CPUTIME_ID) + length_ns;
	     now_on(CLOCK_THREAD_CPUTIME_ID) < end;)
		frameless_leaf();
	nap(length_ns);
}

FRAME static void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		work();
}

FRAME static void deep(void)
{
	recurse(2000);
}

FRAME static void too_deep(void)
{
	recurse(40000);
}

FRAME static void large_frame(int depth)
{
	volatile unsigned char locals[64 * 1024];

	locals[0] = 1;
	if (depth > 1)
		large_frame(depth - 1);
	else
		work();
	sink = locals[0];
}

// Long enough for dozens of samples in the vDSO, also when others take the CPU meanwhile.
FRAME static void read_clock(void)
{
	for (int64_t end = now_on(CLOCK_THREAD_CPUTIME_ID) + 4 * length_ns;
	     now_on(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (int i = 0; i < 10000; i++)
			now_on(CLOCK_MONOTONIC);
}

FRAME static void handler(int number)
{
	work();
}

FRAME static void on_same_stack(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
}

FRAME static void on_alternate_stack(void)
{
	sigaltstack(&(stack_t){ .ss_sp = malloc(65536), .ss_size = 65536 }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR2);
}

INLINE void inlined_inner(void)
{
	work(); // the line in inlined_inner
}

INLINE void inlined_outer(void)
{
	inlined_inner(); // the line in inlined_outer
}

FRAME static void with_inlining(void)
{
	inlined_outer(); // the line in with_inlining
}

FRAME static void *in_thread(void *unused)
{
	work();
	return NULL;
}

FRAME static __attribute__((noreturn)) void never_returns(void)
{
	work();
	exit(0);
}

// Its return address is the first byte after it.
FRAME static void ends_in_a_call(void)
{
	never_returns();
}

int main(void)
{
	pthread_t thread;

	deep();
	too_deep();
	large_frame(3);
	read_clock();
	on_same_stack();
	on_alternate_stack();
	with_inlining();
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	ends_in_a_call();
}
