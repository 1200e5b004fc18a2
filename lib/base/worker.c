#include "base/worker.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/stalls.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define MAX_MESSAGE_BYTES (64u << 20)
// Loading the program is not the request's fault, and is slow on a starved host.
#define START_TIMEOUT_NS (30 * SECOND)
// A worker that cannot start is not tried again for every sample.
#define START_RETRY_NS (5 * SECOND)
// Ends a worker that loops after the daemon has been killed.
#define ORPHAN_SECONDS 120
#define NEVER INT64_MAX
// A call's time is counted in looks at the worker, so that a paused machine uses none of it.
#define LOOK_NS (250 * MILLISECOND)
#define BLOCKED_LOOKS (3 * SECOND / LOOK_NS)

struct Worker {
	char *role;
	int64_t timeout_ns;
	int socket;
	pid_t pid;
	uint64_t generation;
	bool was_blocked;
	char *start_error; // it stands until retry_ns
	int64_t retry_ns;
	GArray *unreaped;
};

typedef struct {
	uint32_t op;
	uint32_t bytes;
} Header;

typedef union {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
} Control;

static GMutex running_lock;
static GSList *running; // the pids of all workers

static void set_running(pid_t pid, bool is_running)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&running_lock);

	running = is_running ? g_slist_prepend(running, GINT_TO_POINTER(pid)) :
			       g_slist_remove(running, GINT_TO_POINTER(pid));
}

static bool await(int socket, short events, int64_t deadline_ns)
{
	struct pollfd request = { socket, events, 0 };

	for (;;) {
		int64_t left_ms = (deadline_ns - monotonic_ns()) / MILLISECOND;
		int ready = poll(&request, 1, deadline_ns == NEVER ? -1 : (int)MAX(left_ms, 0));
		if (ready > 0)
			return true;
		if (!ready || errno != EINTR) {
			errno = ETIMEDOUT;
			return false;
		}
	}
}

static bool send_all(int socket, const char *data, size_t bytes, int fd, int64_t deadline_ns)
{
	Control control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	while (bytes) {
		struct iovec part = { (void *)data, bytes };
		struct msghdr message = { .msg_iov = &part,
					  .msg_iovlen = 1,
					  .msg_control = fd >= 0 ? &control : NULL,
					  .msg_controllen = fd >= 0 ? sizeof(control) : 0 };
		ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
		if (sent < 0 && errno == EAGAIN && await(socket, POLLOUT, deadline_ns))
			continue;
		if (sent < 0)
			return false;
		data += sent;
		bytes -= sent;
		fd = -1;
	}
	return true;
}

// The control buffer has room for two descriptors, which a subverted worker could use.
static void take_descriptor(struct msghdr *message, int *fd)
{
	struct cmsghdr *header = CMSG_FIRSTHDR(message);
	if (!header || header->cmsg_type != SCM_RIGHTS)
		return;
	for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= header->cmsg_len; at += sizeof(int)) {
		fd_clear(fd);
		memcpy(fd, CMSG_DATA(header) + at, sizeof(int));
	}
}

static bool receive_all(int socket, char *data, size_t bytes, int *fd, int64_t deadline_ns)
{
	while (bytes) {
		Control control;
		struct iovec part = { data, bytes };
		struct msghdr message = { .msg_iov = &part,
					  .msg_iovlen = 1,
					  .msg_control = &control,
					  .msg_controllen = sizeof(control) };
		ssize_t got = recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
		if (got < 0 && errno == EAGAIN && await(socket, POLLIN, deadline_ns))
			continue;
		if (!got)
			errno = EPIPE;
		if (got <= 0)
			return false;
		take_descriptor(&message, fd);
		data += got;
		bytes -= got;
	}
	return true;
}

static bool send_message(int socket, uint32_t op, GVariant *body, int fd, int64_t deadline_ns)
{
	Header header = { op, g_variant_get_size(body) };
	g_autofree char *data = g_malloc(sizeof(header) + header.bytes);

	memcpy(data, &header, sizeof(header));
	g_variant_store(body, data + sizeof(header));
	return send_all(socket, data, sizeof(header) + header.bytes, fd, deadline_ns);
}

static GVariant *receive_body(int socket, Header header, const char *type, int *fd,
			      int64_t deadline_ns)
{
	if (header.bytes > MAX_MESSAGE_BYTES)
		return NULL;
	g_autofree char *data = g_malloc(header.bytes);
	if (!receive_all(socket, data, header.bytes, fd, deadline_ns))
		return NULL;
	g_autoptr(GBytes) bytes = g_bytes_new_take(g_steal_pointer(&data), header.bytes);
	return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, FALSE));
}

Worker *worker_new(const char *role, int timeout_ms)
{
	Worker *worker = g_new0(Worker, 1);

	worker->role = g_strdup(role);
	worker->timeout_ns = timeout_ms * MILLISECOND;
	worker->socket = -1;
	worker->unreaped = g_array_new(FALSE, FALSE, sizeof(pid_t));
	return worker;
}

// Never waits: a worker that is stuck in the kernel may take long to die.
static void reap(Worker *worker)
{
	for (guint i = worker->unreaped->len; i-- > 0;)
		if (waitpid(g_array_index(worker->unreaped, pid_t, i), NULL, WNOHANG))
			g_array_remove_index_fast(worker->unreaped, i);
}

static void stop(Worker *worker)
{
	fd_clear(&worker->socket);
	if (worker->pid) {
		set_running(worker->pid, false);
		kill(worker->pid, SIGKILL);
		g_array_append_val(worker->unreaped, worker->pid);
	}
	worker->pid = 0;
	worker->generation++;
}

void worker_free(Worker *worker)
{
	stop(worker);
	for (int tries = 0; worker->unreaped->len && tries < 100; tries++) {
		g_usleep(2000);
		reap(worker);
	}
	g_array_unref(worker->unreaped);
	g_free(worker->start_error);
	g_free(worker->role);
	g_free(worker);
}

// The worker gets the socket as its standard input, no environment, and a process group of its
// own, so that Ctrl-C leaves it alive to finish the recording.
static int spawn(Worker *worker, int socket)
{
	char *argv[] = { "dwell", "worker", worker->role, NULL }, *envp[] = { NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	int error = posix_spawn(&worker->pid, "/proc/self/exe", &actions, &attributes, argv, envp);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	if (error)
		worker->pid = 0;
	else
		set_running(worker->pid, true);
	return error;
}

static void *run_spawner(void *context)
{
	int control = GPOINTER_TO_INT(context), socket = -1;
	void *worker;

	if (!close_range(control + 1, ~0U, CLOSE_RANGE_UNSHARE))
		close_range(STDERR_FILENO + 1, control - 1, 0);
	while (receive_all(control, (char *)&worker, sizeof(worker), &socket, NEVER)) {
		int error = socket < 0 ? EMFILE : spawn(worker, socket);
		fd_clear(&socket);
		send_all(control, (char *)&error, sizeof(error), -1, NEVER);
	}
	return NULL;
}

// A child closes all that it inherits, and closing a file on a stalled file system can block. So
// workers come from a thread with descriptors of its own, made before any such file is opened.
static int spawn_apart(void *worker, int socket)
{
	static GMutex lock;
	static int control[2] = { -1, -1 };
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	int error, none = -1;

	if (control[0] < 0) {
		if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control))
			return errno;
		g_thread_unref(
			g_thread_new("dwell-spawn", run_spawner, GINT_TO_POINTER(control[1])));
	}
	if (!send_all(control[0], (char *)&worker, sizeof(worker), socket, NEVER) ||
	    !receive_all(control[0], (char *)&error, sizeof(error), &none, NEVER))
		return errno;
	return error;
}

// Returns an errno, or 0.
static int start(Worker *worker)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return errno;
	int error = spawn_apart(worker, pair[1]);
	close(pair[1]);
	worker->socket = pair[0];
	auto_fd unwanted = -1;
	char hello;
	if (!error && receive_all(pair[0], &hello, 1, &unwanted, monotonic_ns() + START_TIMEOUT_NS))
		return 0;
	error = error ?: errno;
	stop(worker);
	return error;
}

bool worker_start(Worker *worker, GError **err)
{
	if (!worker->pid && monotonic_ns() >= worker->retry_ns) {
		int error = start(worker);
		g_free(worker->start_error);
		worker->start_error = error ? g_strdup_printf("cannot start the %s worker: %s",
							      worker->role, g_strerror(error)) :
					      NULL;
		worker->retry_ns = error ? monotonic_ns() + START_RETRY_NS : 0;
	}
	return worker->pid || fail(err, ERROR_UNAVAILABLE, "%s", worker->start_error);
}

const char *worker_start_error(const Worker *worker)
{
	return worker->start_error;
}

void worker_check(Worker *worker)
{
	struct pollfd request = { worker->socket, POLLIN, 0 };

	if (worker->pid && poll(&request, 1, 0) > 0)
		stop(worker);
	reap(worker);
}

static bool is_runnable(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
	g_autofree char *fields = NULL;

	return g_file_get_contents(path, &fields, NULL, NULL) && strstr(fields, ") R ");
}

// On a busy host a worker can be late without being stuck.
static bool await_reply(Worker *worker)
{
	int64_t used_ns = 0, blocked_looks = 0;

	for (int64_t looks = 0; looks < worker->timeout_ns / LOOK_NS && !worker->was_blocked;
	     looks++) {
		if (await(worker->socket, POLLIN, monotonic_ns() + LOOK_NS))
			return true;
		int64_t before_ns = used_ns;
		used_ns = cpu_time_ns(worker->pid);
		blocked_looks = used_ns == before_ns && !is_runnable(worker->pid) ?
					blocked_looks + 1 :
					0;
		worker->was_blocked = blocked_looks == BLOCKED_LOOKS;
	}
	errno = ETIMEDOUT;
	return false;
}

static GVariant *receive_reply(const Worker *worker, const char *type, int *fd)
{
	int64_t deadline_ns = monotonic_ns() + worker->timeout_ns;
	Header header;

	if (!receive_all(worker->socket, (char *)&header, sizeof(header), fd, deadline_ns))
		return NULL;
	return receive_body(worker->socket, header, type, fd, deadline_ns);
}

GVariant *worker_call(Worker *worker, Call call, int *reply_fd, GError **err)
{
	g_autoptr(GVariant) args = g_variant_ref_sink(call.args);
	auto_fd fd = -1;

	if (reply_fd)
		*reply_fd = -1;
	worker->was_blocked = false;
	worker_check(worker);
	if (!worker_start(worker, err))
		return NULL;

	int64_t deadline_ns = monotonic_ns() + worker->timeout_ns;
	GVariant *reply = NULL;
	if (send_message(worker->socket, call.op, args, call.fd, deadline_ns) &&
	    await_reply(worker))
		reply = receive_reply(worker, call.reply_type, &fd);
	if (!reply) {
		bool late = errno == ETIMEDOUT;
		stop(worker);
		return fail_null(err, late ? ERROR_TIMEOUT : ERROR_FAILED, "the %s worker %s",
				 worker->role, late ? "ran out of time" : "died");
	}
	if (reply_fd)
		*reply_fd = fd_steal(&fd);
	return reply;
}

bool worker_was_blocked(const Worker *worker)
{
	return worker->was_blocked;
}

GVariant *worker_call_unless_hung(Worker *worker, Call call, int *reply_fd, int64_t *avoid_until_ns)
{
	g_autoptr(GVariant) args = g_variant_ref_sink(call.args);
	g_autoptr(GError) error = NULL;

	if (monotonic_ns() < *avoid_until_ns)
		return NULL;
	GVariant *reply = worker_call(worker, call, reply_fd, &error);
	if (error && error->code == ERROR_TIMEOUT)
		*avoid_until_ns = monotonic_ns() + MINUTE;
	return reply;
}

uint64_t worker_generation(const Worker *worker)
{
	return worker->generation;
}

static void add_cost(Cost *cost, pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/statm", pid);
	g_autofree char *sizes = NULL;

	cost->cpu_ns += cpu_time_ns(pid);
	if (g_file_get_contents(path, &sizes, NULL, NULL))
		cost->resident_bytes += g_ascii_strtoull(strchr(sizes, ' ') ?: "", NULL, 10) *
					getpagesize();
}

Cost workers_cost(void)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&running_lock);
	struct rusage ended;

	getrusage(RUSAGE_CHILDREN, &ended);
	Cost cost = { .cpu_ns = (ended.ru_utime.tv_sec + ended.ru_stime.tv_sec) * SECOND +
				(ended.ru_utime.tv_usec + ended.ru_stime.tv_usec) * MICROSECOND };
	add_cost(&cost, getpid());
	for (GSList *pid = running; pid; pid = pid->next)
		add_cost(&cost, GPOINTER_TO_INT(pid->data));
	return cost;
}

static bool serve_one(const Handler *handlers, size_t count)
{
	auto_fd fd = -1;
	auto_close_later reply_fd = -1;
	Header header;

	if (!await(STDIN_FILENO, POLLIN, NEVER) ||
	    !receive_all(STDIN_FILENO, (char *)&header, sizeof(header), &fd, NEVER) ||
	    header.op >= count)
		return false;
	const Handler *handler = &handlers[header.op];
	g_autoptr(GVariant) args = receive_body(STDIN_FILENO, header, handler->args_type, &fd,
						NEVER);
	if (!args)
		return false;

	alarm(ORPHAN_SECONDS);
	g_autoptr(GVariant) reply =
		g_variant_ref_sink(handler->run(args, fd_steal(&fd), &reply_fd));
	alarm(0);
	return send_message(STDIN_FILENO, header.op, reply, reply_fd, NEVER);
}

void worker_serve(const Handler *handlers, size_t count)
{
	prctl(PR_SET_NAME, "dwell-worker");
	if (send_all(STDIN_FILENO, "", 1, -1, NEVER))
		while (serve_one(handlers, count))
			;
	_exit(0);
}
