#include "proc/host.h"

#include "base/fd.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

#define ROOT_OF_INIT "/proc/1/root"
// The kernel gives its first namespaces fixed numbers.
#define FIRST_PID_NAMESPACE 0xeffffffc

bool host_is_open(void)
{
	struct stat status;

	return !stat(ROOT_OF_INIT "/", &status);
}

const char *host_root(void)
{
	return host_is_open() ? ROOT_OF_INIT : "/";
}

static ino_t namespace_of(const char *process, const char *kind)
{
	g_autofree char *path = g_strdup_printf("/proc/%s/ns/%s", process, kind);
	struct stat status;

	return stat(path, &status) ? 0 : status.st_ino;
}

// A service of the host's may have namespaces of its own too, but they say the same.
static bool has_other_root(void)
{
	struct stat own, hosts;

	return !stat("/", &own) && !stat(ROOT_OF_INIT "/", &hosts) &&
	       (own.st_dev != hosts.st_dev || own.st_ino != hosts.st_ino);
}

bool host_join(const char *kind)
{
	if (!has_other_root() || namespace_of("1", kind) == namespace_of("thread-self", kind))
		return true;
	g_autofree char *path = g_strconcat("/proc/1/ns/", kind, NULL);
	auto_fd namespace = open(path, O_RDONLY | O_CLOEXEC);
	return namespace >= 0 && !setns(namespace, 0);
}

// In a thread of its own, so that a command that dwell starts stays where it was.
static void *read_name(void *names)
{
	bool has_joined = host_join("uts") && host_join("cgroup");

	uname(names);
	return has_joined ? names : NULL;
}

static bool ask_name(struct utsname *names)
{
	return has_other_root() ?
		       g_thread_join(g_thread_new("dwell-host", read_name, names)) != NULL :
		       !uname(names);
}

bool host_can_be_joined(void)
{
	return ask_name(&(struct utsname){});
}

const char *host_name(void)
{
	static struct utsname names;
	static gsize is_read;

	if (g_once_init_enter(&is_read)) {
		ask_name(&names);
		g_once_init_leave(&is_read, true);
	}
	return names.nodename;
}

bool host_shares_pids(void)
{
	return namespace_of("self", "pid") == FIRST_PID_NAMESPACE;
}

static const char *if_mounted(const char *place, unsigned long type)
{
	g_autofree char *path = g_build_filename(host_root(), place, NULL);
	struct statfs system;

	return !statfs(path, &system) && (unsigned long)system.f_type == type ? place : NULL;
}

const char *host_cgroups(void)
{
	return if_mounted("/sys/fs/cgroup", CGROUP2_SUPER_MAGIC) ?:
		       if_mounted("/sys/fs/cgroup/unified", CGROUP2_SUPER_MAGIC);
}

// systemd and all container runtimes put what they start into this controller's.
const char *host_cgroups_v1(void)
{
	return if_mounted("/sys/fs/cgroup/pids", CGROUP_SUPER_MAGIC);
}
