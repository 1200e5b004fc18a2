// Returns from signal handlers all the time, through code that ends in its syscall.
#include "truth.h"

#include <signal.h>
#include <sys/syscall.h>

static void handler(int number)
{
}

#ifdef __x86_64__
// As in musl it has no unwind table, and as in arm64's vDSO another function follows at once.
__asm__(".text\n"
	"nop\n"
	".type trampoline, @function\n"
	"trampoline: movq $15, %rax; syscall\n"
	".size trampoline, . - trampoline\n"
	".type never_called, @function\n"
	"never_called: .cfi_startproc; ret; .cfi_endproc\n"
	".size never_called, . - never_called\n");
void trampoline(void);

static void install(void)
{
	enum { HAS_RESTORER = 0x04000000, MASK_BYTES = 8 };
	uintptr_t action[] = { (uintptr_t)handler, HAS_RESTORER, (uintptr_t)trampoline, 0 };

	syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, MASK_BYTES);
}
#else
static void install(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
}
#endif

FRAME static void take_signals(void)
{
	pid_t self = getpid();

	for (int64_t end = now_on(CLOCK_THREAD_CPUTIME_ID) + 1500 * MS;
	     now_on(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (int i = 0; i < 100; i++)
			kill(self, SIGUSR1);
}

int main(void)
{
	install();
	take_signals();
	return 0;
}
