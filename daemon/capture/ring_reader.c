#include "capture/ring_reader.h"

#include "base/clock.h"
#include "base/fd.h"
#include "capture/cpu_clocks.h"
#include "capture/syscall_counter.h"
#include "common/log.h"
#include "ingest/budget.h"
#include "records/stream.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#define DRAIN_NS (50 * MILLISECOND)
// A record is stamped before it is written, so the newest may not have arrived yet.
#define ORDER_SLACK_NS (10 * MILLISECOND)
// How long it goes on draining at that rate after news that needs a look at a living process.
#define ALERT_NS SECOND
#define SWEEP_NS SECOND
#define CHUNK_NS (5 * SECOND)
// Short chunks compress less well.
#define EARLY_CUT_GAP_NS (30 * SECOND)
// Clients can ask for sweeps, but not for more than this.
#define MIN_CUT_GAP_NS (100 * MILLISECOND)
#define MAX_SWEEP_DUTY 5
// While the period stays the same, a program's loop can fall in step with it.
#define TICKS_PER_PERIOD 50
#define BLOCK_BYTES 32768

struct RingReader {
	Programs *programs;
	EventMeters *meters;
	uint64_t period_ns;
	int64_t grain_ns;
	Queue *out;
	int epoll_fd, wake_fd;
	struct ring_buffer *rings;
	CpuClocks *clocks;
	SyscallCounter *counter; // NULL while syscalls are not counted
	Budget *budget;
	GThread *thread;

	GPtrArray *pending; // records not yet known to be in order
	size_t drained_bytes;
	uint64_t lost[LOSS_COUNT]; // reported so far
	int64_t tended_ns, varied_ns, next_cut_ns, next_early_cut_ns, urgent_ns, alert_ns;

	GMutex lock; // for the rest
	GCond changed;
	bool cut_wanted, stopping, is_counting;
	int count_wanted;
	int is_warm;
	int64_t decided_ns, cut_ns; // when the last cut was decided on, and made
};

// A negative result makes libbpf return, so that a flood cannot keep us here for good.
static int take_event(void *context, void *data, size_t size)
{
	RingReader *reader = context;
	const struct event *event = data;
	const struct stack *stack = event_stack(event);

	if (event->head.type == RECORD_WAIT)
		budget_count(reader->budget, event->who.pid, event->flags & EVENT_IDLE_SITE,
			     stack ? stack->regions[0].bytes : 0);
	if (event->head.type == RECORD_WAKING)
		budget_count(reader->budget, event->peer_pid, false, stack->regions[0].bytes);
	if (event->head.type == RECORD_EXEC || event_heap_stack(event))
		reader->alert_ns = (int64_t)event->head.time_ns + ALERT_NS;
	g_ptr_array_add(reader->pending, event_take(event));
	reader->drained_bytes += size;
	const struct settings *settings = &reader->programs->bpf->rodata->settings;
	return reader->drained_bytes > settings->ring_bytes * settings->ring_count ? -EAGAIN : 0;
}

static int by_time(const void *a, const void *b)
{
	return COMPARE((*(struct record *const *)a)->time_ns,
		       (*(struct record *const *)b)->time_ns);
}

static void release_until(RingReader *reader, int64_t time_ns)
{
	GPtrArray *pending = reader->pending, *ready = g_ptr_array_new();
	size_t bytes = 0;

	g_ptr_array_sort(pending, by_time);
	while (ready->len < pending->len) {
		struct record *record = pending->pdata[ready->len];
		if ((int64_t)record->time_ns > time_ns)
			break;
		bytes += record->size;
		g_ptr_array_add(ready, record);
	}
	g_ptr_array_remove_range(pending, 0, ready->len);
	if (ready->len)
		queue_push(reader->out, ready, bytes);
	else
		g_ptr_array_unref(ready);
}

// Samples first: the mapping of any code that one of them ran is then already in its buffer.
static void drain(RingReader *reader)
{
	int64_t start_ns = monotonic_ns();

	reader->drained_bytes = 0;
	ring_buffer__consume(reader->rings);
	guint events = reader->pending->len;
	cpu_clocks_drain(reader->clocks, reader->pending);
	if (reader->pending->len > events ||
	    g_atomic_int_compare_and_exchange(&reader->programs->saw_runtime, true, false))
		reader->alert_ns = start_ns + ALERT_NS;
	release_until(reader, start_ns - ORDER_SLACK_NS);
}

static bool read_sweep(RingReader *reader)
{
	auto_fd fd = bpf_iter_create(bpf_link__fd(reader->programs->bpf->links.sweep));
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autofree uint8_t *block = g_malloc(BLOCK_BYTES);
	struct record head;

	// EAGAIN means that the kernel has skipped very many tasks and wants a breath.
	ssize_t got = -1;
	while (fd >= 0 && (got = read(fd, block, BLOCK_BYTES))) {
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			break;
		g_byte_array_append(bytes, block, MAX(got, 0));
	}
	for (size_t at = 0; at + sizeof(head) <= bytes->len; at += head.size) {
		memcpy(&head, bytes->data + at, sizeof(head));
		if (head.size < sizeof(struct event) || head.size > bytes->len - at)
			break;
		g_ptr_array_add(reader->pending, g_memdup2(bytes->data + at, head.size));
	}
	return !got;
}

static void report_losses(RingReader *reader, struct swept_record *swept)
{
	uint64_t lost[LOSS_COUNT] = { [LOSS_MAPPINGS] = cpu_clocks_lost(reader->clocks) };

	programs_read_losses(reader->programs, lost);
	for (int cause = 0; cause < LOSS_COUNT; cause++) {
		swept->lost[cause] = MAX(lost[cause], reader->lost[cause]) - reader->lost[cause];
		reader->lost[cause] += swept->lost[cause];
	}
}

static void start_counting(RingReader *reader)
{
	g_autoptr(GError) error = NULL;

	reader->counter = syscall_counter_start(reader->programs, &error);
	if (error)
		say("warning: %s", error->message);
}

// Returns the time at which the chunk ends, if it does.
static int64_t sweep(RingReader *reader, bool ends_chunk, bool count_syscalls)
{
	struct swept_record *swept = RECORD_NEW(swept_record, RECORD_SWEPT, 0, 0);
	bool was_counting = reader->counter;

	if (count_syscalls && !was_counting && ends_chunk)
		start_counting(reader);
	reader->programs->bpf->bss->sweep_ends_chunk = ends_chunk;
	// Rounded as samples are, so that a wait that the sweep sees reaches the end of the chunk.
	int64_t start_ns = swept->start_ns = monotonic_ns() / reader->grain_ns * reader->grain_ns;
	swept->failed = !read_sweep(reader);
	reader->next_cut_ns = start_ns +
			      MAX(MIN_CUT_GAP_NS, MAX_SWEEP_DUTY * (monotonic_ns() - start_ns));
	if (was_counting && reader->cut_ns)
		swept->counted = syscall_counter_collect(reader->counter, reader->pending);
	report_losses(reader, swept);
	swept->lost[LOSS_SWEEP] = swept->failed;
	swept->period_ns = reader->period_ns;
	swept->ends_chunk = ends_chunk;
	swept->is_warm_up = !g_atomic_int_get(&reader->is_warm);
	swept->head.time_ns = monotonic_ns();
	reader->urgent_ns = (int64_t)swept->head.time_ns + ORDER_SLACK_NS;
	g_ptr_array_add(reader->pending, swept);
	// A client that is about to ask for its last cut still wants the counts up to it.
	if (!count_syscalls && ends_chunk)
		g_clear_pointer(&reader->counter, syscall_counter_free);
	return start_ns;
}

// Returns whether to end the chunk early. A new process's idle waits draw on its ordinary budget,
// and so coarsen its real ones, until a chunk that has them is named.
static bool tend(RingReader *reader, int64_t now_ns)
{
	bool has_newcomer = budget_adjust(reader->budget, now_ns - reader->tended_ns,
					  programs_set_thresholds, reader->programs);

	cpu_clocks_tend(reader->clocks, reader->pending);
	event_meters_tend(reader->meters);
	reader->tended_ns = now_ns;
	if (!has_newcomer || now_ns < reader->next_early_cut_ns)
		return false;
	reader->next_early_cut_ns = now_ns + EARLY_CUT_GAP_NS;
	return true;
}

static int64_t next_variation_ns(const RingReader *reader)
{
	return reader->varied_ns + MAX(TICKS_PER_PERIOD * (int64_t)reader->period_ns, DRAIN_NS);
}

// Returns false after the last sweep.
static bool sweep_if_due(RingReader *reader)
{
	g_mutex_lock(&reader->lock);
	int64_t now_ns = monotonic_ns();
	bool regular = now_ns - reader->tended_ns >= SWEEP_NS;
	bool stopping = reader->stopping, count = reader->count_wanted;
	bool cut = stopping || (reader->cut_wanted && now_ns >= reader->next_cut_ns) ||
		   (regular && now_ns - reader->cut_ns >= CHUNK_NS - SWEEP_NS / 2);
	reader->cut_wanted &= !cut;
	g_mutex_unlock(&reader->lock);

	if (regular)
		cut |= tend(reader, now_ns);
	if (regular || now_ns >= next_variation_ns(reader)) {
		cpu_clocks_vary(reader->clocks);
		reader->varied_ns = now_ns;
	}
	int64_t end_ns = cut || regular ? sweep(reader, cut, count) : 0;
	if (cut) {
		g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reader->lock);
		reader->cut_ns = end_ns;
		reader->decided_ns = now_ns;
		reader->is_counting = reader->counter;
		g_cond_broadcast(&reader->changed);
	}
	return !stopping;
}

// Each round wakes three threads, whose waits are then samples too. So on a quiet host it comes
// only for the sweeps and the clocks, unless a ring fills or a program starts. The last short round
// is for a program that started before the kernel was told.
static int64_t pause_ns(RingReader *reader, int64_t now_ns)
{
	int *dozes = (int *)&reader->programs->bpf->bss->reader_dozes;
	bool was_dozing = g_atomic_int_get(dozes), is_quiet = now_ns > reader->alert_ns;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reader->lock);

	g_atomic_int_set(dozes, is_quiet);
	if (reader->urgent_ns > now_ns)
		return reader->urgent_ns - now_ns;
	return was_dozing && is_quiet && !reader->cut_wanted ?
		       MAX(MIN(reader->tended_ns + SWEEP_NS, next_variation_ns(reader)) - now_ns,
			   0) :
		       DRAIN_NS;
}

static void wait_for_work(RingReader *reader)
{
	int64_t wait_ns = pause_ns(reader, monotonic_ns());
	struct epoll_event events[8];
	eventfd_t count;

	if (epoll_wait(reader->epoll_fd, events, G_N_ELEMENTS(events),
		       (int)(wait_ns / MILLISECOND) + 1) > 0)
		eventfd_read(reader->wake_fd, &count);
}

static void *run(void *context)
{
	RingReader *reader = context;

	while (sweep_if_due(reader)) {
		wait_for_work(reader);
		drain(reader);
	}
	g_usleep(ORDER_SLACK_NS / MICROSECOND);
	drain(reader);
	release_until(reader, INT64_MAX);
	return NULL;
}

// Edge-triggered, because a ring reads as ready whenever it is not empty.
static bool open_rings(RingReader *reader, GError **err)
{
	const Programs *programs = reader->programs;
	struct epoll_event readable = { EPOLLIN | EPOLLET };

	reader->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	reader->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	reader->rings = ring_buffer__new(programs->ring_fds[0], take_event, reader, NULL);
	bool good = reader->rings &&
		    !epoll_ctl(reader->epoll_fd, EPOLL_CTL_ADD, reader->wake_fd, &readable);
	for (size_t i = 0; good && i < MAX_RINGS && programs->ring_fds[i] >= 0; i++)
		good = (!i || !ring_buffer__add(reader->rings, programs->ring_fds[i], take_event,
						reader)) &&
		       !epoll_ctl(reader->epoll_fd, EPOLL_CTL_ADD, programs->ring_fds[i],
				  &readable);
	return good ||
	       fail(err, ERROR_FAILED, "cannot map the BPF ring buffers: %s; lower --buffer-mb",
		    g_strerror(errno));
}

static void ring_reader_free(RingReader *reader)
{
	g_clear_pointer(&reader->counter, syscall_counter_free);
	g_clear_pointer(&reader->clocks, cpu_clocks_free);
	ring_buffer__free(reader->rings);
	fd_clear(&reader->epoll_fd);
	fd_clear(&reader->wake_fd);
	budget_free(reader->budget);
	g_ptr_array_unref(reader->pending);
	g_cond_clear(&reader->changed);
	g_mutex_clear(&reader->lock);
	g_free(reader);
}

RingReader *ring_reader_start(Programs *programs, EventMeters *meters,
			      const CaptureOptions *options, Queue *out, GError **err)
{
	RingReader *reader = g_new0(RingReader, 1);

	reader->programs = programs;
	reader->meters = meters;
	reader->period_ns = capture_period_ns(options);
	reader->grain_ns = capture_grain_ns(options);
	reader->out = out;
	reader->budget =
		budget_new(capture_threshold_ns(options),
			   (double)capture_budget(options) * (double)sysconf(_SC_NPROCESSORS_ONLN));
	reader->pending = g_ptr_array_new();
	reader->count_wanted = options->count_syscalls;
	g_mutex_init(&reader->lock);
	g_cond_init(&reader->changed);
	if (!open_rings(reader, err) ||
	    !(reader->clocks = cpu_clocks_start(programs, options, reader->epoll_fd, err))) {
		ring_reader_free(reader);
		return NULL;
	}
	if (options->count_syscalls)
		start_counting(reader);
	// This sweep adopts the threads that are already there. The first cut comes after it.
	sweep(reader, false, false);
	reader->tended_ns = reader->cut_ns = monotonic_ns();
	reader->thread = g_thread_new("dwell-reader", run, reader);
	return reader;
}

void ring_reader_stop(RingReader *reader)
{
	g_mutex_lock(&reader->lock);
	reader->stopping = true;
	g_mutex_unlock(&reader->lock);
	eventfd_write(reader->wake_fd, 1);
	g_thread_join(reader->thread);
	queue_close(reader->out);
	ring_reader_free(reader);
}

// A cut that was already under way may have missed what the caller did just before.
int64_t ring_reader_cut(RingReader *reader, int64_t timeout_ns)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reader->lock);
	int64_t asked_ns = monotonic_ns();

	reader->cut_wanted = true;
	eventfd_write(reader->wake_fd, 1);
	while (reader->decided_ns < asked_ns)
		if (!g_cond_wait_until(&reader->changed, &reader->lock,
				       (asked_ns + timeout_ns) / MICROSECOND))
			return 0;
	return reader->cut_ns;
}

void ring_reader_end_warm_up(RingReader *reader)
{
	g_atomic_int_set(&reader->is_warm, 1);
}

void ring_reader_count_syscalls(RingReader *reader, bool start)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reader->lock);
	reader->count_wanted += start ? 1 : -1;
}

bool ring_reader_is_counting(RingReader *reader)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reader->lock);
	return reader->is_counting;
}
