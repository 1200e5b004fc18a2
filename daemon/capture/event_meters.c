#include "capture/event_meters.h"

#include "base/fd.h"
#include "common/log.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

// Below this share of the time, a counter is said to be shared.
#define WHOLE_TIME 0.99

// One event on one CPU.
typedef struct {
	const PerfEvent *event;
	uint32_t index;
	int cpu;
	struct bpf_link *link; // NULL while the CPU is offline
	int fd;		       // the link's to close
	uint64_t enabled_ns;
} Slot;

struct EventMeters {
	const Programs *programs;
	GMutex lock; // for the rest
	GArray *slots;
	bool has_reopened;
};

static bool sees_each(EventCode code)
{
	return code.type == PERF_TYPE_SOFTWARE && !event_is_clock(code);
}

static bool install(const Programs *programs, const PerfEvent *event, uint32_t index)
{
	g_autofree struct meter *meters = g_new(struct meter, programs->cpu_count);
	uint64_t config = event->code.config;

	for (int cpu = 0; cpu < programs->cpu_count; cpu++)
		meters[cpu] = (struct meter){
			.period = event->metric.period,
			.due = event->metric.period,
			.metric = event->metric.id,
			.sees_each = sees_each(event->code),
			.in_scheduler = sees_each(event->code) &&
					(config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
					 config == PERF_COUNT_SW_CPU_MIGRATIONS ||
					 config == PERF_COUNT_SW_CGROUP_SWITCHES),
		};
	return !bpf_map_update_elem(bpf_map__fd(programs->bpf->maps.meters), &index, meters, 0);
}

// Returns 0 or an errno.
static int open_slot(const Programs *programs, Slot *slot)
{
	const PerfEvent *event = slot->event;
	struct perf_event_attr attributes = {
		.type = event->code.type,
		.size = sizeof(attributes),
		.config = event->code.config,
		.config1 = event->code.config1,
		.config2 = event->code.config2,
		.exclude_user = event->code.exclude_user,
		.exclude_kernel = event->code.exclude_kernel,
		.sample_period = sees_each(event->code) ? 1 : event->metric.period,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
	};
	LIBBPF_OPTS(bpf_perf_event_opts, cookie, .bpf_cookie = slot->index);

	slot->enabled_ns = 0;
	slot->fd = (int)syscall(SYS_perf_event_open, &attributes, -1, slot->cpu, -1,
				PERF_FLAG_FD_CLOEXEC);
	if (slot->fd < 0)
		return errno;
	slot->link = bpf_program__attach_perf_event_opts(programs->bpf->progs.on_perf_event,
							 slot->fd, &cookie);
	int error = slot->link ? 0 : errno;
	if (!slot->link)
		fd_clear(&slot->fd);
	return error;
}

static bool has_pmu(void)
{
	struct perf_event_attr cycles = { .type = PERF_TYPE_HARDWARE,
					  .size = sizeof(cycles),
					  .disabled = 1 };
	auto_fd fd = (int)syscall(SYS_perf_event_open, &cycles, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd >= 0 || (errno != ENOENT && errno != ENODEV && errno != EOPNOTSUPP);
}

static bool refused(const PerfEvent *event, int error, GError **err)
{
	const char *name = event->metric.event;

	if (event->code.type != PERF_TYPE_SOFTWARE && !has_pmu())
		return fail(
			err, ERROR_FAILED,
			"cannot count %s: this machine has no hardware counters (PMU), as is usual in a virtual machine; have the hypervisor pass them on, or use page-faults, context-switches or cpu-migrations",
			name);
	return fail(
		err, ERROR_FAILED, "cannot sample %s: %s; %s", name, g_strerror(error),
		error == EACCES || error == EPERM ?
			"see kernel.perf_event_paranoid" :
		error == EMFILE ?
			"raise the limit on open files" :
			"this CPU may lack the event, or be unable to sample it at that period; see `perf list`");
}

// An offline CPU gives ENODEV. Of a processor with two kinds of core, only one may have the event.
static bool open_event(EventMeters *meters, const Programs *programs, const PerfEvent *event,
		       uint32_t index, GError **err)
{
	int opened = 0, lacking = 0;

	if (!install(programs, event, index))
		return refused(event, errno, err);
	for (int cpu = 0; cpu < programs->cpu_count; cpu++) {
		Slot slot = { event, index, cpu };
		int error = open_slot(programs, &slot);
		if (error && error != ENODEV && error != ENOENT)
			return refused(event, error, err);
		if (error != ENOENT)
			g_array_append_val(meters->slots, slot);
		opened += !error;
		lacking += error == ENOENT;
	}
	if (!opened)
		return refused(event, ENOTSUP, err);
	if (lacking)
		say("warning: %d CPUs cannot count %s, so what runs there is missing from it",
		    lacking, event->metric.event);
	return true;
}

EventMeters *event_meters_start(const Programs *programs, const CaptureOptions *options,
				GError **err)
{
	g_autoptr(EventMeters) meters = g_memdup2(
		&(EventMeters){ programs, .slots = array_new(Slot) }, sizeof(EventMeters));

	g_mutex_init(&meters->lock);
	for (uint32_t i = 0; i < options->event_count; i++)
		if (!open_event(meters, programs, &options->events[i], i, err))
			return NULL;
	return g_steal_pointer(&meters);
}

void event_meters_free(EventMeters *meters)
{
	array_each(const Slot, slot, meters->slots)
		bpf_link__destroy(slot->link);
	g_array_unref(meters->slots);
	g_mutex_clear(&meters->lock);
	g_free(meters);
}

static bool read_slot(const Slot *slot, struct reading *reading)
{
	return slot->link && read(slot->fd, reading, sizeof(*reading)) == sizeof(*reading);
}

// An event stays off after its CPU has been offline, however briefly.
void event_meters_tend(EventMeters *meters)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&meters->lock);

	array_each(Slot, slot, meters->slots) {
		struct reading reading;
		if (read_slot(slot, &reading) && reading.enabled_ns > slot->enabled_ns) {
			slot->enabled_ns = reading.enabled_ns;
			continue;
		}
		g_clear_pointer(&slot->link, bpf_link__destroy);
		meters->has_reopened |= !open_slot(meters->programs, slot);
	}
}

void event_meters_note(EventMeters *meters, Profile *chunk)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&meters->lock);

	if (meters->has_reopened)
		profile_note(chunk, "A CPU came online; up to a second of its events is missing.");
	array_each(const Slot, slot, meters->slots) {
		struct reading reading;
		if (slot->event->code.type == PERF_TYPE_SOFTWARE || !read_slot(slot, &reading) ||
		    (double)reading.running_ns >= WHOLE_TIME * (double)reading.enabled_ns)
			continue;
		profile_note(
			chunk,
			reading.running_ns ?
				"%s took turns with other events on the CPU's counters, and is scaled up to the whole time. Fewer events at once are more exact." :
				"%s got no counter on some CPUs, so it is too low; stop other users of the counters, such as kernel.nmi_watchdog.",
			slot->event->metric.name);
	}
}
