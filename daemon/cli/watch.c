#include "cli/watch.h"

#include "base/clock.h"
#include "base/fd.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

bool watch_start(Watch *watch, pid_t pid, bool is_child, GError **err)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGQUIT);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) // Not under nohup.
		sigaddset(&signals, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);

	*watch = (Watch){ signalfd(-1, &signals, SFD_CLOEXEC), -1, is_child ? pid : 0 };
	if (!pid || (watch->pid_fd = (int)syscall(SYS_pidfd_open, pid, 0)) >= 0)
		return true;
	return fail(err, ERROR_FAILED, "there is no process %d%s; find its pid with pgrep", pid,
		    errno == ESRCH ? "" : " (is that a thread's id?)");
}

void watch_clear(Watch *watch)
{
	fd_clear(&watch->signal_fd);
	fd_clear(&watch->pid_fd);
}

// What the terminal sends goes to the whole process group, so the child has it already.
static void take_signal(const Watch *watch)
{
	struct signalfd_siginfo info;

	if (read(watch->signal_fd, &info, sizeof(info)) == sizeof(info) && watch->child &&
	    info.ssi_code != SI_KERNEL && (pid_t)info.ssi_pid != watch->child)
		kill(watch->child, (int)info.ssi_signo);
}

WatchEnd watch_wait(const Watch *watch, int64_t timeout_ns)
{
	struct pollfd ends[] = { { watch->pid_fd, POLLIN, 0 }, { watch->signal_fd, POLLIN, 0 } };
	int64_t deadline_ns = monotonic_ns() + timeout_ns;

	while (!timeout_ns || monotonic_ns() < deadline_ns) {
		int64_t left_ms = CLAMP((deadline_ns - monotonic_ns()) / MILLISECOND + 1, 0,
					INT32_MAX);
		if (poll(ends, G_N_ELEMENTS(ends), timeout_ns ? (int)left_ms : -1) <= 0)
			continue;
		if (ends[0].revents)
			return WATCH_EXITED;
		take_signal(watch);
		return WATCH_INTERRUPTED;
	}
	return WATCH_TIMED_OUT;
}

bool watch_has_signal(const Watch *watch)
{
	return poll(&(struct pollfd){ watch->signal_fd, POLLIN, 0 }, 1, 0) > 0;
}

int watch_reap(const Watch *watch)
{
	int status = 0;

	while (watch_wait(watch, 0) != WATCH_EXITED)
		;
	waitpid(watch->child, &status, 0);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
