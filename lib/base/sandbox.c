#include "base/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534

static const char *const allowed[] = {
	"alarm",	  "brk",	  "clock_gettime", "close",
	"exit",		  "exit_group",	  "fstat",	   "futex",
	"getpid",	  "getrandom",	  "gettid",	   "lseek",
	"madvise",	  "mmap",	  "mprotect",	   "mremap",
	"munmap",	  "newfstatat",	  "poll",	   "ppoll",
	"pread64",	  "read",	  "recvmsg",	   "restart_syscall",
	"rt_sigprocmask", "rt_sigreturn", "sched_yield",   "sendmsg",
	"setitimer",	  "sigaltstack",  "sysinfo",	   "write",
};

static bool is_privileged(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2] = {};

	return !geteuid() || syscall(SYS_capget, &header, sets) || sets[0].permitted ||
	       sets[1].permitted;
}

bool sandbox_leave_user(void)
{
	return !is_privileged() || (!setgroups(0, NULL) && !setresgid(NOBODY, NOBODY, NOBODY) &&
				    !setresuid(NOBODY, NOBODY, NOBODY));
}

bool sandbox_drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[2] = {};

	return !syscall(SYS_capset, &header, none) && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_DUMPABLE, 0);
}

static bool limit_memory(uint64_t bytes)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	return bytes; // The sanitizer's shadow memory exceeds any limit.
#else
	return !setrlimit(RLIMIT_DATA, &(struct rlimit){ bytes, bytes }) || errno == EPERM;
#endif
}

static int load_filter(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	if (!filter)
		return -ENOMEM;

	// libelf only asks fcntl whether a descriptor is open.
	int result =
		seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1, SCMP_A1(SCMP_CMP_EQ, F_GETFD)) ?:
			seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prctl), 1,
					 SCMP_A0(SCMP_CMP_EQ, PR_SET_NAME));
	for (size_t i = 0; !result && i < G_N_ELEMENTS(allowed); i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
					  seccomp_syscall_resolve_name(allowed[i]), 0);
	result = result ?: seccomp_load(filter);
	seccomp_release(filter);
	return result;
}

bool sandbox_enter(uint64_t memory_bytes, GError **err)
{
	// Without CAP_SETUID the uid stays, but the filter leaves nothing to use it on.
	sandbox_leave_user();
	if (chdir("/") || !limit_memory(memory_bytes) || !sandbox_drop_capabilities())
		return fail(err, ERROR_FAILED, "cannot drop privileges: %s", g_strerror(errno));
	int result = load_filter();
	if (result)
		return fail(err, ERROR_FAILED, "cannot install a seccomp filter: %s",
			    g_strerror(-result));
	return true;
}
