// Works and sleeps on stacks that were made by hand, each in its own way, and on some that are cut.
#include "../truth.h"

#include <sys/mman.h>
#include <ucontext.h>

#define STACK_BYTES (192 * 1024)

// Boost.Context's own interface, which its C++ classes wrap.
typedef struct {
	void *context, *data;
} Transfer;
void *make_fcontext(void *top, size_t size, void (*function)(Transfer));
Transfer jump_fcontext(void *context, void *data);

static ucontext_t home;

FRAME static void work(void)
{
	burn(150 * MS);
	nap(30 * MS);
}

#define FIBER(name)                  \
	FRAME static void name(void) \
	{                            \
		work();              \
		setcontext(&home);   \
	}

FIBER(on_heap)
FIBER(on_mapping)
FIBER(on_own_stack)
FIBER(above_zero)
FIBER(above_junk)
FIBER(above_function)
FIBER(below_trampoline)
FIBER(on_thread)

FRAME static void deep(void)
{
	volatile char untouched[50 * 1024];

	untouched[0] = 1;
	work();
	untouched[0]++;
	setcontext(&home);
}

FRAME static void on_boost(Transfer from)
{
	work();
	jump_fcontext(from.context, NULL);
}

INLINE void work_with_return_address(void *address)
{
	void *volatile *slot = (void **)__builtin_frame_address(0) + 1;
	void *before = *slot;

	*slot = address;
	work();
	*slot = before;
}

FRAME static void cut_by_zero(void)
{
	work_with_return_address(NULL);
}

FRAME static void cut_by_pointer(void)
{
	work_with_return_address(work);
}

FRAME static void cut_on_fiber(void)
{
	work_with_return_address(NULL);
}

FRAME static void middle(void)
{
	cut_on_fiber();
}

FRAME static void with_cut(void)
{
	middle();
	setcontext(&home);
}

static char *used_memory(void)
{
	static char pool[8][STACK_BYTES] __attribute__((aligned(16)));
	static int taken;

	return memset(pool[taken++], 0x5a, STACK_BYTES);
}

static char *fresh_memory(void)
{
	return mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void run_ucontext(void (*function)(void), char *stack)
{
	ucontext_t fiber;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ stack, 0, STACK_BYTES };
	fiber.uc_link = &home;
	makecontext(&fiber, function, 0);
	swapcontext(&home, &fiber);
}

// Enters code as if it had been called from return_address. rbx holds argument.
static void run_by_hand(void (*code)(void), void *return_address, void (*argument)(void))
{
	void **sp = (void **)(used_memory() + STACK_BYTES) - 1;
	ucontext_t fiber;

	*sp = return_address;
	getcontext(&fiber);
	fiber.uc_mcontext.gregs[REG_RSP] = (greg_t)sp;
	fiber.uc_mcontext.gregs[REG_RIP] = (greg_t)code;
	fiber.uc_mcontext.gregs[REG_RBX] = (greg_t)argument;
	swapcontext(&home, &fiber);
}

void trampoline(void);
__asm__(".text\n"
	".type trampoline, @function\n"
	"trampoline: push %rax\n"
	"call *%rbx\n"
	"ud2\n"
	".size trampoline, . - trampoline\n");

static void *thread_main(void *unused)
{
	run_by_hand(on_thread, NULL, NULL);
	return NULL;
}

int main(void)
{
	char own[STACK_BYTES];
	pthread_t thread;

	run_ucontext(on_heap, used_memory());
	run_ucontext(on_mapping, fresh_memory());
	run_ucontext(on_own_stack, own);
	run_ucontext(deep, sbrk(STACK_BYTES));
	jump_fcontext(make_fcontext(fresh_memory() + STACK_BYTES, STACK_BYTES, on_boost), NULL);
	run_by_hand(above_zero, NULL, NULL);
	run_by_hand(above_junk, (void *)0xdeaddeaddeaddead, NULL);
	run_by_hand(above_function, work, NULL);
	run_by_hand(trampoline, NULL, below_trampoline);
	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);

	cut_by_zero();
	cut_by_pointer();
	run_ucontext(with_cut, used_memory());
	return 0;
}
