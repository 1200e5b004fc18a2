#include "cli/launch.h"

#include "base/fd.h"
#include "base/text.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define NOT_STARTED 127

Caller caller_find(void)
{
	uint64_t uid, gid;

	if (getuid() ||
	    !text_parse_number(g_getenv("SUDO_UID") ?: "", 1, UINT32_MAX - 1, &uid, NULL) ||
	    !text_parse_number(g_getenv("SUDO_GID") ?: "", 0, UINT32_MAX - 1, &gid, NULL))
		return (Caller){};
	return (Caller){ true, uid, gid };
}

// Undoes what sudo did to the identity and to the variables that go with it.
static bool become(Caller caller)
{
	static const char *const sudo_variables[] = { "SUDO_UID", "SUDO_GID", "SUDO_USER",
						      "SUDO_COMMAND", "SUDO_HOME" };
	const struct passwd *user = getpwuid(caller.uid);

	if (user) {
		setenv("HOME", user->pw_dir, 1);
		setenv("USER", user->pw_name, 1);
		setenv("LOGNAME", user->pw_name, 1);
		setenv("SHELL", user->pw_shell, 1);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(sudo_variables); i++)
		unsetenv(sudo_variables[i]);
	return !(user ? initgroups(user->pw_name, caller.gid) : setgroups(0, NULL)) &&
	       !setresgid(caller.gid, caller.gid, caller.gid) &&
	       !setresuid(caller.uid, caller.uid, caller.uid);
}

// The socket closes on exec, which is how the parent learns that it worked.
static G_GNUC_NORETURN void run_child(int socket, char **argv, Caller caller)
{
	char go;

	if (read(socket, &go, 1) != 1)
		_exit(NOT_STARTED);
	if (!caller.used_sudo || become(caller))
		execvp(argv[0], argv);
	send(socket, &(int){ errno }, sizeof(int), MSG_NOSIGNAL);
	_exit(NOT_STARTED);
}

bool launch_prepare(Launch *launch, char **argv, Caller caller, GError **err)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) || (launch->pid = fork()) < 0)
		return fail(err, ERROR_FAILED,
			    "cannot start a process: %s; check the limits on processes and memory",
			    g_strerror(errno));
	close(launch->pid ? pair[0] : pair[1]);
	if (!launch->pid)
		run_child(pair[0], argv, caller);
	launch->socket = pair[1];
	return true;
}

int launch_release(Launch *launch)
{
	int error = 0;

	send(launch->socket, "", 1, MSG_NOSIGNAL);
	bool failed = recv(launch->socket, &error, sizeof(error), MSG_WAITALL) == sizeof(error);
	fd_clear(&launch->socket);
	if (failed)
		waitpid(launch->pid, NULL, 0);
	return failed ? error : 0;
}

void launch_cancel(Launch *launch)
{
	if (launch->pid <= 0 || launch->socket < 0)
		return;
	fd_clear(&launch->socket);
	waitpid(launch->pid, NULL, 0);
}
