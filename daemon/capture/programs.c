#include "capture/programs.h"

#include "base/clock.h"
#include "base/fd.h"
#include "capture/kernel_traits.h"
#include "classify/syscall_kinds.h"
#include "ingest/syscall_names.h"
#include "proc/host.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define MIN_RING_BYTES (1u << 20)
// The tables by thread or process follow the host's size: 512 CPUs have room for 100,000 threads.
#define SYSCALL_ENTRIES_PER_CPU 512
#define IDLE_SITES_PER_CPU 512
#define RAISED_PROCESSES_PER_CPU 256
#define THREAD_SLOTS_PER_CPU 128
#define MIN_SIZED_CPUS 32

const char *const resume_hook_names[] = { "auto", "sched_exit_tp", "fexit", "kprobe", NULL };

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list args)
{
	return level != LIBBPF_DEBUG && g_getenv("DWELL_DEBUG") ? vfprintf(stderr, format, args) :
								  0;
}

static bool refused(const char *what, int error, GError **err)
{
	const char *remedy =
		error == EPERM ?
			"a seccomp filter or a security module may forbid bpf(); allow it" :
		error == ENOMEM ? "lower --buffer-mb, or raise the memory limit" :
				  "run again with DWELL_DEBUG=1 and report the output";
	return fail(err, ERROR_FAILED, "the kernel refused to %s: %s; %s", what, g_strerror(error),
		    remedy);
}

static uint32_t table_entries(uint32_t per_cpu)
{
	return per_cpu * MAX(sysconf(_SC_NPROCESSORS_ONLN), MIN_SIZED_CPUS);
}

static struct settings make_settings(const Programs *programs, const CaptureOptions *options)
{
	uint64_t total_bytes = (uint64_t)options->buffer_mb << 20;
	uint32_t rings = MIN((programs->cpu_count + CPUS_PER_RING - 1) / CPUS_PER_RING, MAX_RINGS);
	struct stat pid_ns = {};
	struct timespec tick = { 1 };

	stat("/proc/self/ns/pid", &pid_ns);
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	rings = MIN(rings, total_bytes / MIN_RING_BYTES);
	struct settings settings = {
		.period_ns = capture_period_ns(options),
		.threshold_ns = capture_threshold_ns(options),
		.tick_ns = tick.tv_sec * SECOND + tick.tv_nsec,
		.token_ns = MAX(SECOND / capture_hard_stop(options), 1),
		.ring_bytes = 1ULL << (g_bit_storage(total_bytes / rings) - 1),
		.ring_count = rings,
		.thread_slots = table_entries(THREAD_SLOTS_PER_CPU),
		.stack_bytes = options->stack_kb << 10,
		.pid_ns = pid_ns.st_ino,
		.scope = options->scope,
		.target_pid = options->pid,
		.resume_sees_all = programs->resume_hook != RESUME_FEXIT,
		.resume_locked = programs->resume_hook == RESUME_KPROBE,
		.keep_argv = options->keep_argv,
		.syscall_stacks = options->syscall_stacks,
		.has_cgroup_v1 = host_cgroups_v1() != NULL,
		.can_cast = kernel_traits()->can_cast,
		.preempt_count_offset = kernel_traits()->preempt_count_offset,
	};
	for (uint32_t number = 0; number < SYSCALL_NUMBERS; number++)
		settings.first_arguments[number] =
			syscall_first_argument(syscall_name(number, false).s);
	return settings;
}

int programs_new_syscall_table(uint32_t entries)
{
	int fd = bpf_map_create(BPF_MAP_TYPE_HASH, "dwell_syscalls", sizeof(uint64_t),
				sizeof(struct syscall_entry), entries, NULL);
	return MAX(fd, -1);
}

static struct bpf_program *resume_program(const Programs *programs, ResumeHook hook)
{
	return hook == RESUME_TRACEPOINT ? programs->bpf->progs.resume_tracepoint :
	       hook == RESUME_FEXIT	 ? programs->bpf->progs.resume_fexit :
					   programs->bpf->progs.resume_kprobe;
}

static bool load(Programs *programs, const CaptureOptions *options, GError **err)
{
	struct dwell_bpf *bpf = programs->bpf = dwell_bpf__open();
	if (!bpf)
		return refused("open the BPF programs", errno, err);

	struct settings settings = bpf->rodata->settings = make_settings(programs, options);
	for (ResumeHook hook = RESUME_TRACEPOINT; hook <= RESUME_KPROBE; hook++)
		bpf_program__set_autoload(resume_program(programs, hook),
					  hook == programs->resume_hook);
	bpf_program__set_autoload(bpf->progs.perf_sys_enter, programs->may_be_preempted);
	bpf_program__set_autoload(bpf->progs.perf_sys_exit, programs->may_be_preempted);
	bpf_program__set_autoload(bpf->progs.on_perf_event, options->event_count);
	bpf_map__set_autocreate(bpf->maps.meters, options->event_count);
	bpf_map__set_max_entries(bpf->maps.thread_slots, settings.thread_slots);
	bpf_map__set_max_entries(bpf->maps.idle_sites, table_entries(IDLE_SITES_PER_CPU));
	bpf_map__set_max_entries(bpf->maps.thresholds, table_entries(RAISED_PROCESSES_PER_CPU));
	for (uint32_t i = 0; i < settings.ring_count; i++) {
		programs->ring_fds[i] = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "dwell_ring", 0, 0,
						       settings.ring_bytes, NULL);
		if (programs->ring_fds[i] < 0)
			return refused("create a BPF ring buffer", errno, err);
	}
	// libbpf 1.1 closes these once it has used them as patterns.
	bpf_map__set_inner_map_fd(bpf->maps.rings, dup(programs->ring_fds[0]));
	bpf_map__set_inner_map_fd(bpf->maps.syscall_tables, programs_new_syscall_table(1));
	if (dwell_bpf__load(bpf))
		return refused("load the BPF programs", errno, err);
	for (uint32_t i = 0; i < settings.ring_count; i++)
		if (bpf_map_update_elem(bpf_map__fd(bpf->maps.rings), &i, &programs->ring_fds[i],
					0))
			return refused("install a BPF ring buffer", errno, err);
	return true;
}

// The compiler adds a suffix of its own choosing to the name.
static struct bpf_link *attach_kprobe(const struct bpf_program *program)
{
	static const char *const names[] = { "finish_task_switch.isra.0", "finish_task_switch",
					     "finish_task_switch.constprop.0" };
	struct bpf_link *link = NULL;

	for (size_t i = 0; !link && i < G_N_ELEMENTS(names); i++)
		link = bpf_program__attach_kprobe(program, false, names[i]);
	return link;
}

// The resume hook comes first, because it sees only the waits that begin after it is there.
static bool attach(Programs *programs, GError **err)
{
	struct dwell_bpf *bpf = programs->bpf;
	struct bpf_program *resume = resume_program(programs, programs->resume_hook);
	const struct {
		struct bpf_program *program;
		struct bpf_link **link;
	} hooks[] = {
		{ resume, &bpf->links.resume_tracepoint },
		{ bpf->progs.on_waking, &bpf->links.on_waking },
		{ bpf->progs.on_wakeup, &bpf->links.on_wakeup },
		{ bpf->progs.on_switch, &bpf->links.on_switch },
		{ bpf->progs.on_exec, &bpf->links.on_exec },
		{ bpf->progs.on_fork, &bpf->links.on_fork },
		{ bpf->progs.sweep, &bpf->links.sweep },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++) {
		struct bpf_program *program = hooks[i].program;
		*hooks[i].link = program == bpf->progs.resume_kprobe ? attach_kprobe(program) :
								       bpf_program__attach(program);
		if (!*hooks[i].link) {
			int error = errno;
			g_autofree char *what =
				g_strconcat("attach to ", bpf_program__section_name(program), NULL);
			return refused(what, error, err);
		}
	}
	return true;
}

static Programs *start_with(const CaptureOptions *options, ResumeHook hook, GError **err)
{
	g_autoptr(Programs) programs = g_new0(Programs, 1);

	memset(programs->ring_fds, -1, sizeof(programs->ring_fds));
	programs->resume_hook = hook;
	// That cannot be probed for, but came later than sched_exit_tp.
	programs->may_be_preempted = kernel_traits()->has_exit_tracepoint;
	programs->cpu_count = libbpf_num_possible_cpus();
	if (programs->cpu_count < 1)
		return fail_null(err, ERROR_FAILED,
				 "cannot read /sys/devices/system/cpu/possible; mount /sys");
	programs->syscall_entries = options->syscall_entries ?:
							       table_entries(SYSCALL_ENTRIES_PER_CPU);
	return load(programs, options, err) && attach(programs, err) ? g_steal_pointer(&programs) :
								       NULL;
}

// Cheapest first. Only trying tells whether a kernel can attach fexit programs or kprobes.
Programs *programs_start(const CaptureOptions *options, GError **err)
{
	g_autoptr(GError) first = NULL;

	libbpf_set_print(print_if_debugging);
	if (options->resume_hook)
		return start_with(options, options->resume_hook, err);
	for (ResumeHook hook = kernel_traits()->has_exit_tracepoint ? RESUME_TRACEPOINT :
								      RESUME_FEXIT;
	     hook <= RESUME_KPROBE; hook++) {
		Programs *programs = start_with(options, hook, first ? NULL : &first);
		if (programs)
			return programs;
	}
	g_propagate_error(err, g_steal_pointer(&first));
	return NULL;
}

void programs_free(Programs *programs)
{
	dwell_bpf__destroy(programs->bpf);
	for (size_t i = 0; i < MAX_RINGS; i++)
		fd_clear(&programs->ring_fds[i]);
	g_free(programs);
}

void programs_read_losses(const Programs *programs, uint64_t lost[LOSS_COUNT])
{
	g_autofree struct cpu_state *cpus = g_new0(struct cpu_state, programs->cpu_count);
	struct bpf_program *program;
	uint32_t zero = 0;

	bpf_map_lookup_elem(bpf_map__fd(programs->bpf->maps.cpus), &zero, cpus);
	for (int cpu = 0; cpu < programs->cpu_count; cpu++) {
		for (int cause = 0; cause < DROP_COUNT; cause++)
			lost[cause] += cpus[cpu].drops[cause];
		lost[LOSS_NESTED_HOOK] += cpus[cpu].skipped_events;
	}

	bpf_object__for_each_program(program, programs->bpf->obj) {
		struct bpf_prog_info info = {};
		uint32_t size = sizeof(info);
		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			lost[LOSS_NESTED_HOOK] += info.recursion_misses;
	}
}

void programs_set_thresholds(void *programs, uint32_t pid, const struct thresholds *thresholds)
{
	int fd = bpf_map__fd(((Programs *)programs)->bpf->maps.thresholds);

	if (thresholds)
		bpf_map_update_elem(fd, &pid, thresholds, BPF_ANY);
	else
		bpf_map_delete_elem(fd, &pid);
}

void programs_set_idle_site(const Programs *programs, uint64_t site, bool is_idle)
{
	int fd = bpf_map__fd(programs->bpf->maps.idle_sites);

	if (is_idle)
		bpf_map_update_elem(fd, &site, &(uint8_t){ 1 }, BPF_ANY);
	else
		bpf_map_delete_elem(fd, &site);
}

bool programs_set_interpreter(void *programs, uint32_t pid, const struct interpreter *interpreter)
{
	auto_fd pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

	return pidfd >= 0 &&
	       !bpf_map_update_elem(bpf_map__fd(((Programs *)programs)->bpf->maps.interpreters),
				    &pidfd, interpreter, BPF_ANY);
}

void programs_describe_descriptors(void *programs, uint32_t tid, const int32_t *descriptors,
				   size_t count, struct waited *found)
{
	struct dwell_bpf *bpf = ((Programs *)programs)->bpf;
	union bpf_iter_link_info only = { .task.tid = tid };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &only,
		    .iter_info_len = sizeof(only));
	auto_fd link = bpf_link_create(bpf_program__fd(bpf->progs.describe_descriptors), 0,
				       BPF_TRACE_ITER, &options);

	for (size_t first = 0; first < count; first += ASKED_DESCRIPTORS) {
		size_t asked = bpf->bss->asked_count = MIN(count - first, ASKED_DESCRIPTORS);
		auto_fd iterator = bpf_iter_create(link);
		char none;
		memcpy(bpf->bss->asked_descriptors, descriptors + first,
		       asked * sizeof(*descriptors));
		memset(bpf->bss->described, 0, asked * sizeof(*found));
		if (!read(iterator, &none, 1))
			memcpy(found + first, bpf->bss->described, asked * sizeof(*found));
	}
}
