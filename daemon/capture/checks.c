#include "capture/checks.h"

#include "abi/records.h"
#include "base/intern.h"
#include "capture/kernel_traits.h"
#include "common/log.h"
#include "proc/host.h"
#include "proc/kernel_version.h"

#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

// Debian's kernels know this level, at which perf events need CAP_SYS_ADMIN.
#define PARANOID_ADMIN_ONLY 3

void checks_add(GArray *checks, const char *name, CheckResult verdict, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	Check check = { name, verdict, g_strdup_vprintf(format, args) };
	va_end(args);
	g_array_append_val(checks, check);
}

static char *read_file(const char *path)
{
	char *text = NULL;
	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static int64_t read_number(const char *path)
{
	g_autofree char *text = read_file(path);
	return g_ascii_strtoll(text ?: "0", NULL, 10);
}

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2] = {};

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool in_user_namespace(void)
{
	g_autofree char *map = read_file("/proc/self/uid_map");
	return map && !g_str_has_suffix(map, " 4294967295");
}

// It looks in the modules' BTF for what the kernel lacks, and gives up if it may not list them.
static bool libbpf_needs_admin(void)
{
	return libbpf_major_version() == 1 && libbpf_minor_version() < 3;
}

static void check_privileges(GArray *checks)
{
	bool is_admin = has_capability(CAP_SYS_ADMIN);

	if (!is_admin && !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		checks_add(checks, "privileges", CHECK_FAILED,
			   "tracing needs root, or the capabilities CAP_BPF and CAP_PERFMON; %s",
			   geteuid() ? "run it with sudo" :
				       "in a container, grant it CAP_SYS_ADMIN");
	else if (in_user_namespace())
		checks_add(
			checks, "privileges", CHECK_FAILED,
			"root in a user namespace cannot trace; run it with sudo on the host itself");
	else if (!is_admin && libbpf_needs_admin())
		checks_add(checks, "privileges", CHECK_FAILED,
			   "libbpf %s cannot load the programs without CAP_SYS_ADMIN; grant that",
			   libbpf_version_string());
	else if (!is_admin &&
		 read_number("/proc/sys/kernel/perf_event_paranoid") >= PARANOID_ADMIN_ONLY)
		checks_add(
			checks, "privileges", CHECK_FAILED,
			"kernel.perf_event_paranoid is 3 or more, so sampling needs CAP_SYS_ADMIN; grant that, or set the sysctl to 2");
	else if (!has_capability(CAP_SYS_PTRACE) ||
		 !(has_capability(CAP_DAC_READ_SEARCH) || has_capability(CAP_DAC_OVERRIDE)))
		checks_add(
			checks, "privileges", CHECK_WARNING,
			"other users' processes will have no stacks or names; grant CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
	else if (!is_admin && !has_capability(CAP_CHECKPOINT_RESTORE))
		checks_add(
			checks, "privileges", CHECK_WARNING,
			"deleted and replaced programs will have no stacks or names; grant CAP_CHECKPOINT_RESTORE");
	else
		checks_add(checks, "privileges", CHECK_OK, "may trace every process");
}

static void check_features(GArray *checks, const KernelTraits *kernel, const char *release)
{
	g_autofree char *lockdown = read_file("/sys/kernel/security/lockdown");

	if (!kernel->has_btf)
		checks_add(
			checks, "kernel", CHECK_FAILED,
			"Linux %s offers no BTF type information at " BTF_PATH
			"; boot a kernel of 6.1 or later built with CONFIG_DEBUG_INFO_BTF=y, and in a container mount /sys",
			release);
	else if (!kernel->has_needed_helpers)
		checks_add(
			checks, "kernel", CHECK_FAILED,
			"Linux %s is too old: it lacks BPF dynamic pointers; upgrade to 6.1 or later",
			release);
	else if (lockdown && strstr(lockdown, "[confidentiality]"))
		checks_add(
			checks, "kernel", CHECK_FAILED,
			"the kernel is locked down for confidentiality, which forbids tracing; boot with lockdown=integrity");
	else
		checks_add(checks, "kernel", CHECK_OK, "Linux %s, with BTF", release);
}

// The check that deadlocks exists only in kernels built with CONFIG_HARDENED_USERCOPY.
static void check_freeze(GArray *checks, const KernelTraits *kernel, const struct utsname *names,
			 bool allowed)
{
	g_autofree char *signature = read_file("/proc/version_signature");
	KernelVersion version = kernel_version(names->release, names->version, signature);

	if (!kernel_freezes_on_stack_copy(version) ||
	    (kernel->has_btf && !kernel->has_hardened_usercopy))
		return checks_add(checks, "safety", CHECK_OK, "no known kernel freeze applies");
	checks_add(
		checks, "safety", allowed ? CHECK_WARNING : CHECK_FAILED,
		"Linux %u.%u.%u can freeze the whole machine when a stack is copied from an interrupt (the copy_from_user_nofault deadlock with hardened usercopy); upgrade to 6.1.36, 6.3.10, 6.4 or later%s",
		version.major, version.minor, version.patch,
		allowed ?
			"" :
			", or pass --allow-unsafe-kernel if your vendor has the fix d319f344561d");
}

static void check_kernel_names(GArray *checks)
{
	int64_t restriction = read_number("/proc/sys/kernel/kptr_restrict");

	if (restriction > 1 || !has_capability(CAP_SYSLOG) || access("/proc/kallsyms", R_OK))
		checks_add(
			checks, "kernel names", CHECK_WARNING,
			"kernel frames may have no names; set the sysctl kernel.kptr_restrict to 1 and grant CAP_SYSLOG");
	else
		checks_add(checks, "kernel names", CHECK_OK, "read from /proc/kallsyms");
}

static void check_stacks(GArray *checks)
{
	int64_t depth = read_number("/proc/sys/kernel/perf_event_max_stack");

	if (depth && depth < KERNEL_FRAMES)
		checks_add(
			checks, "stack limit", CHECK_WARNING,
			"kernel stacks are cut at %d frames; set the sysctl kernel.perf_event_max_stack to %d",
			(int)depth, KERNEL_FRAMES);
	if (read_number("/proc/sys/kernel/numa_balancing"))
		checks_add(
			checks, "NUMA", CHECK_WARNING,
			"NUMA balancing makes pages unreadable for a moment, which truncates some stacks; if many are, set the sysctl kernel.numa_balancing to 0");
}

static void check_host(GArray *checks)
{
	if (!host_shares_pids())
		checks_add(
			checks, "host", CHECK_WARNING,
			"this is not the host's pid namespace, so only processes within it are seen; in a container use hostPID: true, or --pid=host");
	else if (!host_is_open() && has_capability(CAP_SYS_PTRACE))
		checks_add(
			checks, "host", CHECK_WARNING,
			"/proc/1/root cannot be opened, so users and containers may have no names; in a container turn off its AppArmor or SELinux confinement");
	else if (!host_can_be_joined())
		checks_add(
			checks, "host", CHECK_WARNING,
			"the host's name and cgroup paths may be a container's own; grant CAP_SYS_ADMIN, and allow setns");
	else if (!host_cgroups() && !host_cgroups_v1())
		checks_add(
			checks, "host", CHECK_WARNING,
			"services and containers may have no names; on the host, mount cgroup2 at /sys/fs/cgroup, or the pids controller at /sys/fs/cgroup/pids");
	else
		checks_add(checks, "host", CHECK_OK, "%s, with cgroup v%d", host_name(),
			   host_cgroups_v1() ? 1 : 2);
}

static void check_interrupts(GArray *checks, const KernelTraits *kernel)
{
	if (kernel->has_btf && !MACHINE_IS_ARM64 && !kernel->preempt_count_offset)
		checks_add(
			checks, "wakers", CHECK_WARNING,
			"this kernel's BTF lacks its per-CPU variables, so wakers and softirqs are unknown; build it with pahole 1.24 or later");
}

static void clear_check(void *check)
{
	g_free(((Check *)check)->text);
}

GArray *checks_run(const CaptureOptions *options)
{
	GArray *checks = array_new(Check);
	struct utsname names;

	libbpf_set_print(NULL);
	const KernelTraits *kernel = kernel_traits();
	uname(&names);
	g_array_set_clear_func(checks, clear_check);
	check_privileges(checks);
	if (options->scope == SCOPE_HOST)
		check_host(checks);
	check_features(checks, kernel, names.release);
	check_freeze(checks, kernel, &names, options->allow_unsafe_kernel);
	check_kernel_names(checks);
	check_stacks(checks);
	check_interrupts(checks, kernel);
	return checks;
}

bool checks_require(const CaptureOptions *options, GError **err)
{
	g_autoptr(GArray) checks = checks_run(options);

	array_each(const Check, check, checks)
		if (check->verdict == CHECK_FAILED)
			return fail(err, ERROR_FAILED, "%s", check->text);
	array_each(const Check, check, checks)
		if (check->verdict == CHECK_WARNING)
			say("warning: %s", check->text);
	return true;
}
