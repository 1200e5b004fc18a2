// Makes a known number of syscalls, processes and threads.
#include "truth.h"

#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define UNASSIGNED 999
#define GETPID_32 20

FRAME static void *make_calls(void *unused)
{
	for (int i = 0; i < 5000; i++)
		syscall(SYS_getppid);
	for (int i = 0; i < 300; i++)
		syscall(SYS_fchdir, -1);
	syscall(UNASSIGNED);
	return NULL;
}

// On arm64 only a 32-bit program can.
FRAME static void call_through_the_32_bit_table(void)
{
#ifdef __x86_64__
	for (int i = 0; i < 7; i++) {
		long number = GETPID_32;
		asm volatile("int $0x80" : "+a"(number) : : "memory", "r8", "r9", "r10", "r11");
	}
#endif
}

FRAME static void sleep_ten_times(void)
{
	for (int i = 0; i < 10; i++)
		nap(30 * MS);
}

FRAME static void start_threads(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, make_calls, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

FRAME static void fork_children(void)
{
	for (int i = 0; i < 25; i++)
		if (!fork())
			_exit(i);
	while (wait(NULL) > 0)
		;
}

FRAME static void spawn_programs(void)
{
	for (int i = 0; i < 3; i++) {
		pid_t pid;
		posix_spawn(&pid, "/bin/true", NULL, NULL,
			    (char *[]){ "true", "an argument", NULL }, NULL);
		waitpid(pid, NULL, 0);
	}
}

int main(void)
{
	wait_for_go();
	start_threads();
	call_through_the_32_bit_table();
	MEASURE(sleep_ten_times);
	fork_children();
	spawn_programs();
	return 0;
}
