// Starts children that live 5 ms, in every way at once, and then three odd ones.
//   brood COUNT PROGRAM
#include "../truth.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static long count;
static char *command[] = { NULL, "5", NULL };

FRAME static pid_t by_fork(void)
{
	pid_t child = fork();

	if (!child) {
		burn(5 * MS);
		_exit(0);
	}
	return child;
}

FRAME static pid_t by_vfork(void)
{
	pid_t child =
		vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): it is the subject

	if (!child) {
		execv(command[0], command);
		_exit(127);
	}
	return child;
}

FRAME static pid_t by_posix_spawn(void)
{
	pid_t child;
	return posix_spawn(&child, command[0], NULL, NULL, command, environ) ? -1 : child;
}

FRAME static pid_t by_execveat(void)
{
	pid_t child = fork();

	if (!child)
		_exit(execveat(open(command[0], O_PATH), "", command, environ, AT_EMPTY_PATH));
	return child;
}

static void *start_many(void *way)
{
	for (long i = 0; i < count; i++)
		waitpid(((pid_t(*)(void))way)(), NULL, 0);
	return NULL;
}

FRAME static void fail_to_exec(void)
{
	if (!fork())
		_exit(execl("/no/such", "such", NULL) ? 9 : 0);
}

FRAME static void pass_long_arguments(void)
{
	static char argument[100000];

	if (!fork())
		_exit(execl("/bin/true", "true", memset(argument, 'x', sizeof(argument) - 1),
			    NULL));
}

FRAME static void orphan(void)
{
	pid_t parent = getpid();

	if (fork())
		_exit(7);
	while (getppid() == parent)
		nap(MS);
	_exit(8);
}

int main(int argc, char **argv)
{
	pid_t (*const ways[])(void) = { by_fork, by_vfork, by_posix_spawn, by_execveat };
	pthread_t threads[4];

	count = strtol(argv[1], NULL, 10);
	command[0] = argv[2];
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, start_many, (void *)ways[i]);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	fail_to_exec();
	pass_long_arguments();
	if (!fork())
		orphan();
	while (wait(NULL) > 0)
		;
	return 0;
}
