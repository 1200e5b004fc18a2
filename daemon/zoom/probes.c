#include "zoom/probes.h"

#include "base/fd.h"
#include "base/intern.h"
#include "zoom.skel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

// Removing a enricher waits for the kernel's readers. Links wait side by side, perf events in turn.
#define REMOVERS 32
#define ROOM_WITH_LINKS 256
#define ROOM_WITH_EVENTS 48
// From Linux 6.6, which is newer than the headers that we build with.
#define UPROBE_MULTI 48
#define KERNEL_ENOTSUPP 524

typedef struct {
	int fd, users;
} Probe;

struct Probes {
	struct zoom_bpf *bpf;
	ZoomMaps shared;
	size_t site_count, tally_count;
	Probe *all;
	bool has_links;
	GThreadPool *removers;
	int leaving;
};

static int create_link(int program_fd, const char *path, uint64_t offset, uint64_t cookie,
		       uint32_t pid)
{
	struct {
		uint32_t program_fd, target_fd, attach_type, link_flags;
		uint64_t path, offsets, counter_offsets, cookies;
		uint32_t count, flags, pid, unused;
	} request = { .program_fd = program_fd,
		      .attach_type = UPROBE_MULTI,
		      .path = (uintptr_t)path,
		      .offsets = (uintptr_t)&offset,
		      .cookies = (uintptr_t)&cookie,
		      .count = 1,
		      .pid = pid };

	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

// The first kernels with such links took the pid for one thread. Their fix also began to refuse a
// negative pid before it looks at the path.
static bool kernel_has_links(void)
{
	const struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV | BPF_K }, { BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = UPROBE_MULTI);
	auto_fd fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", code, 2, &options);

	return fd >= 0 && create_link(fd, "/", 0, 0, 0) < 0 && errno == EBADF &&
	       create_link(fd, "/", 0, 0, UINT32_MAX) < 0 && errno == EINVAL;
}

static int create_event(int program_fd, const char *path, uint64_t offset, uint64_t cookie,
			uint32_t pid)
{
	g_autofree char *type = NULL;

	if (!g_file_get_contents("/sys/bus/event_source/devices/uprobe/type", &type, NULL, NULL))
		return errno = ENOSYS, -1;
	struct perf_event_attr attributes = { .type = g_ascii_strtoull(type, NULL, 10),
					      .size = sizeof(attributes),
					      .uprobe_path = (uintptr_t)path,
					      .probe_offset = offset };
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	// The link keeps the event. The kernel runs the program for all threads of the process.
	auto_fd event = (int)syscall(SYS_perf_event_open, &attributes, pid, -1, -1,
				     PERF_FLAG_FD_CLOEXEC);
	return event < 0 ? -1 : bpf_link_create(program_fd, event, BPF_PERF_EVENT, &options);
}

static void remove_probe(void *fd_plus_one, void *probes)
{
	close(GPOINTER_TO_INT(fd_plus_one) - 1);
	g_atomic_int_add(&((Probes *)probes)->leaving, -1);
}

static void *map_array(const struct bpf_map *map)
{
	void *memory = mmap(NULL, (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map),
			    PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	return memory == MAP_FAILED ? NULL : memory;
}

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list args)
{
	return level != LIBBPF_DEBUG && g_getenv("DWELL_DEBUG") ? vfprintf(stderr, format, args) :
								  0;
}

static bool refused(const char *what, int error, GError **err)
{
	const char *remedy =
		error == EPERM || error == EACCES ?
			"uprobes need root or CAP_SYS_ADMIN, and a seccomp filter that allows bpf and perf_event_open" :
		error == ENOSYS ? "it needs CONFIG_UPROBE_EVENTS and /sys" :
		error == ESRCH	? "the process has ended" :
		error == EMFILE ? "raise the limit on open files" :
		error == KERNEL_ENOTSUPP ?
				  "it cannot step that instruction, so zoom into a caller" :
				  "run again with DWELL_DEBUG=1 and report the output";
	return fail(err, ERROR_FAILED, "the kernel refused to %s: %s; %s", what, g_strerror(error),
		    remedy);
}

static bool load(Probes *probes)
{
	struct zoom_bpf *bpf = probes->bpf = zoom_bpf__open();

	if (!bpf)
		return false;
	probes->has_links = kernel_has_links();
	if (probes->has_links)
		bpf_program__set_expected_attach_type(bpf->progs.on_site, UPROBE_MULTI);
	bpf_map__set_max_entries(bpf->maps.sites, probes->site_count);
	bpf_map__set_max_entries(bpf->maps.tallies, probes->tally_count);
	return !zoom_bpf__load(bpf) && (probes->shared.sites = map_array(bpf->maps.sites)) &&
	       (probes->shared.tallies = map_array(bpf->maps.tallies));
}

Probes *probes_new(size_t site_count, size_t tally_count, ZoomMaps *shared, GError **err)
{
	g_autoptr(Probes) probes = g_new0(Probes, 1);
	struct stat pid_ns = {};

	probes->site_count = site_count;
	probes->tally_count = tally_count;
	probes->all = g_new0(Probe, site_count);
	libbpf_set_print(print_if_debugging);
	if (!load(probes))
		return refused("load the BPF program", errno, err), NULL;
	stat("/proc/self/ns/pid", &pid_ns);
	probes->shared.state = &probes->bpf->bss->state;
	probes->shared.state->pid_ns = pid_ns.st_ino;
	*shared = probes->shared;
	return g_steal_pointer(&probes);
}

void probes_free(Probes *probes)
{
	probes_clear(probes);
	if (probes->shared.sites)
		munmap(probes->shared.sites, probes->site_count * sizeof(struct site));
	if (probes->shared.tallies)
		munmap(probes->shared.tallies, probes->tally_count * sizeof(struct tally));
	zoom_bpf__destroy(probes->bpf);
	g_free(probes->all);
	g_free(probes);
}

size_t probes_room(const Probes *probes)
{
	return probes->has_links ? ROOM_WITH_LINKS : ROOM_WITH_EVENTS;
}

bool probes_hold(Probes *probes, uint32_t index, int file_fd, GError **err)
{
	struct site *site = &probes->shared.sites[index];
	Probe *probe = &probes->all[index];
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file_fd);

	if (!probe->users)
		probe->fd = (probes->has_links ? create_link : create_event)(
			bpf_program__fd(probes->bpf->progs.on_site), path, site->offset,
			(uint64_t)(site->generation + 1) << 32 | index, probes->shared.state->pid);
	if (probe->fd < 0)
		return refused("attach a uprobe", errno, err);
	site->generation += !probe->users++;
	return true;
}

void probes_release(Probes *probes, uint32_t site)
{
	if (--probes->all[site].users)
		return;
	if (!probes->removers)
		probes->removers = g_thread_pool_new(remove_probe, probes, REMOVERS, FALSE, NULL);
	g_atomic_int_inc(&probes->leaving);
	g_thread_pool_push(probes->removers, GINT_TO_POINTER(probes->all[site].fd + 1), NULL);
}

bool probes_are_leaving(const Probes *probes)
{
	return g_atomic_int_get(&probes->leaving);
}

void probes_clear(Probes *probes)
{
	for (uint32_t site = 0; site < probes->site_count; site++)
		while (probes->all[site].users)
			probes_release(probes, site);
	if (probes->removers)
		g_thread_pool_free(g_steal_pointer(&probes->removers), FALSE, TRUE);
}

GArray *probes_open_calls(const Probes *probes)
{
	int fd = bpf_map__fd(probes->bpf->maps.open_calls);
	GArray *calls = array_new(struct open_call);
	struct frame_key key;
	struct open_call call;

	for (void *last = NULL; !bpf_map_get_next_key(fd, last, &key); last = &key)
		if (!bpf_map_lookup_elem(fd, &key, &call))
			g_array_append_val(calls, call);
	return calls;
}
