// What could not be read or kept at one time is not given up for good. The process that is
// looked at is this one.
#include "test.h"

#include "ingest/enricher.h"
#include "ingest/thread_labels.h"
#include "runtimes/dispatch.h"

#include <sys/prctl.h>
#include <unistd.h>

typedef struct {
	int records[RECORD_CODE_RANGES + 1], open_files;
	int refusals, layouts; // of the kernel side: those still to come, and those it has taken
} Seen;

static void count_record(void *context, struct record *record)
{
	Seen *seen = context;
	const struct map_record *map = (void *)record;

	seen->records[record->type]++;
	seen->open_files += record->type == RECORD_MAP && map->binary && map->binary->fd >= 0;
	record_free(record);
}

static bool take_layout(void *context, uint32_t pid, const struct interpreter *interpreter)
{
	Seen *seen = context;
	bool is_taken = seen->refusals-- <= 0;

	seen->layouts += is_taken;
	return is_taken;
}

static EnricherOptions options_for(Seen *seen)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	return (EnricherOptions){ true, .hooks = { count_record, seen, take_layout, seen } };
}

static struct event *own_event(int64_t time_ns, size_t extra)
{
	struct event *event = RECORD_NEW(event, RECORD_CPU, time_ns, extra);

	event->who = (struct identity){ 1, 1, .pid = getpid(), .tid = getpid() };
	return event;
}

static const ProcessRuntimes python_process = {
	.has_interpreter = true,
	.interpreter = { .runtime = RUNTIME_CPYTHON, .walker = WALKER_CPYTHON },
};

TEST(a_layout_that_the_kernel_refused_is_given_again)
{
	g_autoptr(Binaries) binaries = binaries_new();
	g_autofree struct event *event = own_event(1, 0);
	Seen seen = { .refusals = 1 };
	g_autoptr(RuntimeTracker) tracker = runtime_tracker_new(binaries, options_for(&seen).hooks);
	ProcessRuntimes process = python_process;

	for (int i = 0; i < 4; i++)
		g_assert_true(runtimes_update(tracker, &process, event) == event);
	g_assert_cmpint(seen.layouts, ==, 1);
}

TEST(a_code_object_that_could_not_be_read_is_read_again_and_then_no_more)
{
	enum { COMPACT_ASCII = 0x64 };
	static uint64_t text[] = { 1, 0, 1, 0, COMPACT_ASCII, 'f' }, lines[5];
	static uint64_t code[PYTHON_OBJECT_BYTES / 8];
	ProcessRuntimes process = python_process;
	struct python_layout *layout = PYTHON_LAYOUT(&process.interpreter);
	g_autofree struct event *event = own_event(monotonic_ns(), sizeof(struct heap_stack));
	struct heap_stack *stack = (void *)(event + 1);
	g_autoptr(Binaries) binaries = binaries_new();
	Seen seen = {};
	g_autoptr(RuntimeTracker) tracker = runtime_tracker_new(binaries, options_for(&seen).hooks);

	*layout = (struct python_layout){ 12, .code_file = 16, .code_name = 24, .code_lines = 32,
					  .text_start = 40 };
	code[2] = code[3] = (uintptr_t)text;
	code[4] = (uintptr_t)lines;
	memcpy(stack->scratch, code, sizeof(code));
	python_add(stack, (uintptr_t)code, 0, python_fingerprint(layout, stack));
	event->flags = EVENT_HEAP_STACK;
	// While its count of references is 0, it does not pass for a code object.
	for (code[0] = 0; code[0] < 3; code[0]++) {
		g_assert_true(runtimes_update(tracker, &process, event) == event);
		g_assert_cmpint(seen.records[RECORD_CODE_OBJECT], ==, code[0] > 0);
		event->head.time_ns = monotonic_ns() + SECOND;
	}
}

static void map_missing_file(Enricher *enricher, int number)
{
	struct map_record *map = RECORD_NEW(map_record, RECORD_MAP, monotonic_ns(), 32);

	map->pid = map->tid = getpid();
	map->inode = number + 1;
	g_snprintf(map->path, 32, "/no/plugin-%d.so", number);
	enricher_record(enricher, &map->head);
}

TEST(a_process_that_has_mapped_too_many_files_gets_its_live_ones_back)
{
	g_autoptr(Binaries) binaries = binaries_new();
	Seen seen = {};
	Enricher *enricher = enricher_new(binaries, options_for(&seen));

	enricher_record(enricher, &own_event(monotonic_ns(), 0)->head);
	int live_files = seen.open_files;
	g_assert_cmpint(live_files, >, 1);
	for (int i = 0; i < 2100; i++)
		map_missing_file(enricher, i);
	enricher_record(enricher, &own_event(monotonic_ns() + MINUTE, 0)->head);
	g_assert_cmpint(seen.records[RECORD_CLEAR], ==, 2);
	g_assert_cmpint(seen.open_files, ==, 2 * live_files);
	enricher_free(enricher);
}

static void add_cgroup(Labeller *labeller, uint64_t id, const char *path)
{
	g_autofree struct cgroup_record *record = RECORD_NEW(cgroup_record, RECORD_CGROUP, 1, 64);

	record->id = id;
	g_stpcpy(record->text, path);
	labeller_add_cgroup(labeller, record);
}

TEST(a_cgroup_that_is_read_late_labels_the_threads_that_were_in_it)
{
	Labeller *labeller = labeller_new("host");
	struct event event = { .who = { 1, .cgroup_id = 7 } };
	LabelledThread *early = labelled_thread_new(labeller, &event, &(Program){}, 0);

	add_cgroup(labeller, 8, "/other.service");
	g_assert_true(labelled_thread_fits(labeller, early, &event));
	add_cgroup(labeller, 7, "/shop.service");
	g_assert_false(labelled_thread_fits(labeller, early, &event));
	LabelledThread *late = labelled_thread_new(labeller, &event, &(Program){}, 0);
	g_assert_cmpstr(late->labels[LABEL_UNIT], ==, "shop.service");
	g_assert_true(labelled_thread_fits(labeller, late, &event));
	labelled_thread_free(early);
	labelled_thread_free(late);
	labeller_free(labeller);
}
