#include "capture/cpu_clocks.h"

#include "base/clock.h"
#include "base/fd.h"
#include "proc/cpus.h"
#include "records/stream.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define MIN_BUFFER_BYTES (64u << 10)
#define MAX_BUFFER_BYTES (4u << 20)
// The buffers for mappings come on top of the rings, and are this much smaller.
#define RINGS_PER_BUFFERS 4
// So that a job with a fixed period cannot stay in step with the clock.
#define JITTER 0.1

typedef struct {
	int fd;
	struct perf_event_mmap_page *buffer;
	uint64_t enabled_ns;
} Clock;

struct CpuClocks {
	Clock *cpus;
	// These get an event that never fires, for its notices of mapped code. Any use of an event
	// interrupts its CPU, so theirs are left alone.
	GArray *spared;
	int count, program_fd, epoll_fd;
	uint64_t period_ns, lost;
	size_t buffer_bytes;
	// A record that wraps around its buffer. On the stack, each of our own samples would copy
	// it.
	uint64_t whole[(UINT16_MAX + 1) / 8];
};

struct perf_mmap2 {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct perf_comm {
	struct perf_event_header header;
	uint32_t pid, tid;
};

struct perf_lost {
	struct perf_event_header header;
	uint64_t id, count;
};

static void close_clock(const CpuClocks *clocks, Clock *clock)
{
	if (clock->buffer)
		munmap(clock->buffer, getpagesize() + clocks->buffer_bytes);
	fd_clear(&clock->fd);
	*clock = (Clock){ .fd = -1 };
}

// No build ids and no KSYMBOL records: on some kernels, asking for those corrupts the records of
// other perf users. And never PERF_EVENT_IOC_REFRESH, which freezes 6.16 to 6.17.7.
static bool open_clock(CpuClocks *clocks, int cpu)
{
	bool is_spared = cpus_has(clocks->spared, cpu);
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = is_spared ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = clocks->period_ns,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.disabled = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = clocks->buffer_bytes / 8,
	};
	Clock *clock = &clocks->cpus[cpu];

	clock->fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1,
				 PERF_FLAG_FD_CLOEXEC);
	if (clock->fd < 0)
		return false;
	void *buffer = mmap(NULL, getpagesize() + clocks->buffer_bytes, PROT_READ | PROT_WRITE,
			    MAP_SHARED, clock->fd, 0);
	clock->buffer = buffer == MAP_FAILED ? NULL : buffer;
	if (clock->buffer && !ioctl(clock->fd, PERF_EVENT_IOC_SET_BPF, clocks->program_fd) &&
	    !epoll_ctl(clocks->epoll_fd, EPOLL_CTL_ADD, clock->fd,
		       &(struct epoll_event){ EPOLLIN | EPOLLET }) &&
	    !ioctl(clock->fd, PERF_EVENT_IOC_ENABLE, 0))
		return true;
	int error = errno;
	close_clock(clocks, clock);
	errno = error;
	return false;
}

static GArray *online_cpus(void)
{
	return cpus_read_list(CPU_FOLDER, "online");
}

static bool is_online(const GArray *online, int cpu)
{
	return !online || cpus_has(online, cpu);
}

CpuClocks *cpu_clocks_start(const Programs *programs, const CaptureOptions *options, int epoll_fd,
			    GError **err)
{
	g_autoptr(GArray) online = online_cpus();
	CpuClocks *clocks = g_new0(CpuClocks, 1);
	const struct settings *settings = &programs->bpf->rodata->settings;
	size_t all_bytes = settings->ring_bytes * settings->ring_count / RINGS_PER_BUFFERS;
	size_t share = (size_t)1 << (g_bit_storage(all_bytes / sysconf(_SC_NPROCESSORS_ONLN)) - 1);

	clocks->cpus = g_new0(Clock, programs->cpu_count);
	clocks->program_fd = bpf_program__fd(programs->bpf->progs.on_tick);
	clocks->epoll_fd = epoll_fd;
	clocks->period_ns = capture_period_ns(options);
	clocks->spared = options->samples_isolated ? array_new(bool) : cpus_isolated(CPU_FOLDER);
	clocks->buffer_bytes = CLAMP(share, MIN_BUFFER_BYTES, MAX_BUFFER_BYTES);
	for (int cpu = 0; cpu < programs->cpu_count; cpu++) {
		clocks->cpus[clocks->count++].fd = -1;
		if (!is_online(online, cpu) || open_clock(clocks, cpu) || errno == ENODEV)
			continue;
		g_set_error(
			err, DWELL_ERROR, ERROR_FAILED,
			"cannot start the sampling clock on CPU %d: %s; allow perf_event_open (see kernel.perf_event_paranoid and any seccomp filter)",
			cpu, g_strerror(errno));
		cpu_clocks_free(clocks);
		return NULL;
	}
	return clocks;
}

void cpu_clocks_free(CpuClocks *clocks)
{
	for (int cpu = 0; cpu < clocks->count; cpu++)
		close_clock(clocks, &clocks->cpus[cpu]);
	g_array_unref(clocks->spared);
	g_free(clocks->cpus);
	g_free(clocks);
}

static void *convert_mmap(const struct perf_mmap2 *in, int64_t time_ns)
{
	struct map_record *map = RECORD_NEW(map_record, RECORD_MAP, time_ns, strlen(in->path) + 1);

	map->pid = in->pid;
	map->tid = in->tid;
	map->start = in->start;
	map->length = in->length;
	map->offset = in->offset;
	map->device = (uint64_t)in->major << 32 | in->minor;
	map->inode = in->inode;
	map->generation = in->generation;
	g_stpcpy(map->path, in->path);
	return map;
}

static void *note_loss(CpuClocks *clocks, uint64_t count, int64_t time_ns)
{
	clocks->lost += count;
	return record_new(RECORD_MAPS_LOST, time_ns, sizeof(struct record), 0);
}

// The time is each record's last word. A process outside our pid namespace has pid 0.
static void *convert(CpuClocks *clocks, const struct perf_event_header *header)
{
	int64_t time_ns = ((const int64_t *)header)[header->size / 8 - 1];
	uint32_t pid = ((const struct perf_comm *)header)->pid;

	if (header->type == PERF_RECORD_LOST)
		return note_loss(clocks, ((const struct perf_lost *)header)->count, time_ns);
	if (header->type == PERF_RECORD_MMAP2 && pid)
		return convert_mmap((const void *)header, time_ns);
	if (header->type != PERF_RECORD_COMM || !(header->misc & PERF_RECORD_MISC_COMM_EXEC) ||
	    !pid)
		return NULL;
	struct process_record *clear = RECORD_NEW(process_record, RECORD_CLEAR, time_ns, 1);
	clear->pid = pid;
	return clear;
}

static void drain(CpuClocks *clocks, const Clock *clock, GPtrArray *records)
{
	const char *data = (const char *)clock->buffer + getpagesize();
	uint64_t head = __atomic_load_n(&clock->buffer->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = clock->buffer->data_tail;
	uint64_t *whole = clocks->whole;

	while (tail < head) {
		size_t at = tail % clocks->buffer_bytes;
		size_t size = ((const struct perf_event_header *)(data + at))->size;
		size_t before_wrap = MIN(size, clocks->buffer_bytes - at);
		memcpy(whole, data + at, before_wrap);
		memcpy((char *)whole + before_wrap, data, size - before_wrap);
		void *record = convert(clocks, (const void *)whole);
		if (record)
			g_ptr_array_add(records, record);
		tail += size;
	}
	__atomic_store_n(&clock->buffer->data_tail, tail, __ATOMIC_RELEASE);
}

void cpu_clocks_drain(CpuClocks *clocks, GPtrArray *records)
{
	for (int cpu = 0; cpu < clocks->count; cpu++)
		if (clocks->cpus[cpu].buffer)
			drain(clocks, &clocks->cpus[cpu], records);
}

// An event stays off after its CPU has been offline, however briefly.
static bool is_running(Clock *clock)
{
	uint64_t count_and_time[2], before = clock->enabled_ns;

	if (read(clock->fd, count_and_time, sizeof(count_and_time)) != sizeof(count_and_time))
		return false;
	clock->enabled_ns = count_and_time[1];
	return clock->enabled_ns > before;
}

void cpu_clocks_tend(CpuClocks *clocks, GPtrArray *records)
{
	g_autoptr(GArray) online = NULL;

	for (int cpu = 0; cpu < clocks->count; cpu++) {
		Clock *clock = &clocks->cpus[cpu];
		if (clock->fd >= 0 && (cpus_has(clocks->spared, cpu) || is_running(clock)))
			continue;
		if (clock->fd >= 0)
			drain(clocks, clock, records);
		close_clock(clocks, clock);
		online = online ?: online_cpus();
		// Code may have been mapped on that CPU while nobody listened.
		if (is_online(online, cpu) && open_clock(clocks, cpu))
			g_ptr_array_add(records, note_loss(clocks, 1, monotonic_ns()));
	}
}

void cpu_clocks_vary(const CpuClocks *clocks)
{
	for (int cpu = 0; cpu < clocks->count; cpu++) {
		uint64_t period = (uint64_t)((double)clocks->period_ns *
					     g_random_double_range(1 - JITTER, 1 + JITTER));
		if (clocks->cpus[cpu].fd >= 0 && !cpus_has(clocks->spared, cpu))
			ioctl(clocks->cpus[cpu].fd, PERF_EVENT_IOC_PERIOD, &period);
	}
}

uint64_t cpu_clocks_lost(const CpuClocks *clocks)
{
	return clocks->lost;
}
