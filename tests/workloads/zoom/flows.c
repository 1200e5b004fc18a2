// flows SCENARIO
//
// The ways in which control can enter and leave a function. Prints a sum that depends on them all.
#include "start.h"

#include <setjmp.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <ucontext.h>

#define WHOLE __attribute__((noinline, used))
#define ROUNDS 60

static _Atomic long sum;

static FRAME void doze(long us)
{
	usleep(us);
}

static FRAME long descend(long depth)
{
	if (!depth)
		return doze(20000), 0;
	return descend(depth - 1) * 3 % 1000 + depth;
}

static void recursion(void)
{
	sum += descend(99);
}

static jmp_buf landing;

static FRAME void maybe_jump(long i)
{
	if (i % 3 == 0)
		longjmp(landing, 1);
}

static FRAME void jumped_over(long i)
{
	maybe_jump(i);
	sum += i;
}

static void jumps(void)
{
	for (volatile long i = 0; i < ROUNDS; i++)
		if (!setjmp(landing))
			jumped_over(i);
}

static ucontext_t scheduler, fibers[2];

static FRAME void yielding(int fiber)
{
	swapcontext(&fibers[fiber], &scheduler);
	sum = sum * 3 % 1001 + fiber;
}

static void run_fiber(int fiber)
{
	for (int i = 0; i < 10; i++)
		yielding(fiber);
}

// Their calls overlap without nesting, and each spans two naps.
static void coroutines(void)
{
	static char stacks[2][65536];

	for (int i = 0; i < 2; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		fibers[i].uc_link = &scheduler;
		makecontext(&fibers[i], (void (*)(void))run_fiber, 1, i);
	}
	for (int turn = 0; turn < 22; turn++) {
		swapcontext(&scheduler, &fibers[turn % 2]);
		doze(2000);
	}
}

static FRAME void hang(void)
{
	sum += 1000;
	pause();
}

static FRAME void serve(bool hangs)
{
	if (hangs)
		hang();
	doze(2000);
	sum++;
}

static void *serve_some(void *hangs)
{
	for (int i = 0; i < 10; i++)
		serve(hangs);
	return NULL;
}

// Three threads make ten calls each, one never returns from its first, and a child makes ten.
static void threads(void)
{
	pthread_t all[4];

	for (long i = 0; i < 4; i++)
		pthread_create(&all[i], NULL, serve_some, (void *)(long)(i == 3));
	for (int i = 0; i < 3; i++)
		pthread_join(all[i], NULL);
	while (sum < 1000)
		doze(1000);
	if (!fork()) {
		serve_some(NULL);
		_exit(0);
	}
	wait(NULL);
}

static WHOLE long twice(long n)
{
	sum += 2 * n;
	return sum;
}

static WHOLE long thrice(long n)
{
	sum += 3 * n;
	return sum;
}

static WHOLE __attribute__((cold)) void complain(long n)
{
	sum += n;
}

static long (*volatile chosen)(long) = thrice;

INLINE long folded_in(long n)
{
	return chosen(n) + 1;
}

// A table of jumps, direct and indirect tail calls, an indirect call and a cold part.
static WHOLE long dispatch(long n)
{
	switch (n % 6) {
	case 0:
		return twice(n);
	case 1:
		return chosen(n);
	case 2:
		return folded_in(n);
	case 3:
		complain(n);
		complain(n + 1);
		return sum * 5;
	case 4:
		return n ^ sum;
	default:
		return getppid() > 0;
	}
}

static void branches(void)
{
	for (volatile long i = 0; i < ROUNDS; i++)
		sum += dispatch(i) % 7;
}

#define ASSEMBLY(name, code)                                                                    \
	long name(long n);                                                                      \
	__asm__(".pushsection .text\n.balign 4\n.globl " #name "\n.type " #name                 \
		", @function\n" #name ":\n.cfi_startproc\n" code "\n.cfi_endproc\n.size " #name \
		", . - " #name "\n.popsection")

#ifdef __aarch64__
// A loop that begins at the entry, and tail calls on each kind of condition.
ASSEMBLY(count_down, "1: nop; subs x0, x0, 4; b.gt 1b; tbnz x0, 0, twice; cbnz x0, 2f; ret;"
		     "2: b.lt twice; ret");
ASSEMBLY(holds_table, "adr x0, 1f; ldr w0, [x0]; ret; 1: ret");
#else
// A loop that begins at the entry, which is a long nop, and a conditional tail call.
ASSEMBLY(count_down, "1: .byte 0x0f, 0x1f, 0x44, 0, 0; sub $4, %rdi; jg 1b; jl twice;"
		     "mov %rdi, %rax; ret");
ASSEMBLY(holds_table, "lea 1f(%rip), %rax; movzbl (%rax), %eax; ret; 1: .byte 0xc3, 0xc3");
ASSEMBLY(overlaps, "jmp 1f + 1; 1: mov $0xc3c3c3c3, %eax; ret");
ASSEMBLY(undecodable, "ret; .byte 0x06");
#endif

static void assembly(void)
{
	for (long i = 1; i <= ROUNDS; i++)
		sum += count_down(i) % 7;
}

static FRAME void tiny(void)
{
	sum++;
}

static void *call_tiny(void *unused)
{
	for (;;)
		tiny();
	return NULL;
}

// Until the next line.
static void tight(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, call_tiny, NULL);
	wait_for_start();
	_exit(7);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "recursion", recursion }, { "jumps", jumps },	      { "coroutines", coroutines },
		{ "threads", threads },	    { "branches", branches }, { "assembly", assembly },
		{ "tight", tight }
	};

	wait_for_start();
	for (size_t i = 0; argc == 2 && i < sizeof(scenarios) / sizeof(*scenarios); i++)
		if (!strcmp(argv[1], scenarios[i].name))
			scenarios[i].run();
	printf("%ld\n", sum);
	return 7;
}
