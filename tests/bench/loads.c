// Loads for the benchmark. Each says "ready", and then for each line of input runs for that many
// seconds and prints the nanoseconds that one step took.
//
//     loads switch|syscall|spin|fork|mmap
//     loads idle|waking THREADS
//     loads stacks COUNT
#include "../workloads/truth.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define MAPPINGS 60000
#define THREAD_STACK_BYTES 65536

static int there[2], back[2];
static long size;

static void begin_switch(void)
{
	char byte;

	if (pipe(there) || pipe(back))
		abort();
	if (fork())
		return;
	close(there[1]);
	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		;
	_exit(0);
}

static void step_switch(void)
{
	char byte = 0;

	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		abort();
}

static void step_syscall(void)
{
	syscall(SYS_getppid);
}

FRAME static void step_spin(void)
{
	for (int i = 0; i < 10000; i++)
		__asm__ volatile(".rept 60\nnop\n.endr");
}

static void step_fork(void)
{
	if (!fork())
		_exit(0);
	wait(NULL);
}

// Neighbours with different rights are not merged.
static void begin_mmap(void)
{
	for (int i = 0; i < MAPPINGS; i++)
		if (mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			 0) == MAP_FAILED)
			abort();
}

static void step_mmap(void)
{
	munmap(mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

static void *doze(void *seconds)
{
	nap(random() % 1000 * MS);
	for (;;)
		sleep((unsigned)(uintptr_t)seconds);
	return NULL;
}

static void start_threads(uintptr_t seconds)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	for (long i = 0; i < size; i++)
		if (pthread_create(&thread, &attributes, doze, (void *)seconds))
			abort();
}

static void begin_idle(void)
{
	start_threads(1000000);
}

static void begin_waking(void)
{
	start_threads(1);
}

static void step_rest(void)
{
	nap(100 * MS);
}

// Each number has a stack of its own, of 20 frames.
FRAME static void descend(long number, int depth)
{
	if (!depth) {
		nap(25 * MS);
	} else if (number & 1) {
		descend(number >> 1, depth - 1);
		__asm__ volatile("nop");
	} else {
		descend(number >> 1, depth - 1);
	}
}

static void *wander(void *unused)
{
	for (;;)
		descend(random() % size, 20);
	return NULL;
}

static void begin_stacks(void)
{
	pthread_t thread;

	for (int i = 0; i < 4; i++)
		pthread_create(&thread, NULL, wander, NULL);
}

static const struct load {
	const char *name;
	void (*begin)(void), (*step)(void);
	int batch; // steps between looks at the clock
	int parts; // of a step: a round trip is two switches
} loads[] = {
	{ "switch", begin_switch, step_switch, 100, 2 },
	{ "syscall", NULL, step_syscall, 10000, 1 },
	{ "spin", NULL, step_spin, 10, 1 },
	{ "fork", NULL, step_fork, 1, 1 },
	{ "mmap", begin_mmap, step_mmap, 100, 1 },
	{ "idle", begin_idle, step_rest, 1, 1 },
	{ "waking", begin_waking, step_rest, 1, 1 },
	{ "stacks", begin_stacks, step_rest, 1, 1 },
	{ NULL },
};

static double step_ns(const struct load *load, double seconds)
{
	int64_t start_ns = now_on(CLOCK_MONOTONIC), ns = 0, steps = 0;

	do {
		for (int i = 0; i < load->batch; i++, steps++)
			load->step();
		ns = now_on(CLOCK_MONOTONIC) - start_ns;
	} while ((double)ns < seconds * 1e9);
	return (double)ns / (double)steps / load->parts;
}

int main(int argc, char **argv)
{
	const struct load *load = loads;
	char line[100];

	while (load->name && (argc < 2 || strcmp(load->name, argv[1]) != 0))
		load++;
	if (!load->name)
		return 2;
	size = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	if (load->begin)
		load->begin();
	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin))
		printf("%f\n", step_ns(load, strtod(line, NULL)));
	return 0;
}
