#include "base/sandbox.h"
#include "proc/remote.h"
#include "records/snapshot.h"
#include "runtime/memory_readers.h"
#include "runtime/task_sampler.h"
#include "runtimes/dispatch.h"

#include <unistd.h>

#define MEMORY_LIMIT (1ULL << 30)
#define USUAL_FRAMES 128

typedef struct {
	Subject subject; // first, so that an answer can get at the rest
	int memory;
	TaskSampler *tasks;
} OpenSubject;

static GHashTable *subjects; // ID(number) to OpenSubject

static void subject_close(void *item)
{
	OpenSubject *open = item;

	if (open->subject.state)
		runtimes[open->subject.interpreter.runtime]->close(open->subject.state);
	g_clear_pointer(&open->tasks, task_sampler_free);
	close(open->memory);
	g_free(open);
}

// They follow a 64-bit number, and so are aligned.
static GBytes *request_of(GVariant *args, guint64 *number)
{
	g_autoptr(GVariant) bytes = NULL;

	g_variant_get(args, "(t@ay)", number, &bytes);
	return g_variant_get_data_as_bytes(bytes);
}

static GVariant *serve_open(GVariant *args, int fd, int *reply_fd)
{
	guint64 number;
	g_autoptr(GBytes) request = request_of(args, &number);

	g_hash_table_remove(subjects, ID(number));
	if (fd >= 0) {
		OpenSubject open = { { *(const struct interpreter *)bytes_in(request).data }, fd };
		const Runtime *runtime = runtimes[open.subject.interpreter.runtime];
		open.subject.state = runtime->open ? runtime->open(&open.subject.interpreter) :
						     NULL;
		g_hash_table_insert(subjects, ID(number), g_memdup2(&open, sizeof(open)));
	}
	return bytes_value("", 0);
}

typedef void Answer(Subject *subject, Bytes request, GByteArray *reply);

static GVariant *serve(GVariant *args, Answer *answer)
{
	g_autoptr(GByteArray) reply = g_byte_array_new();
	guint64 number;
	g_autoptr(GBytes) request = request_of(args, &number);
	OpenSubject *open = g_hash_table_lookup(subjects, ID(number));

	if (open) {
		remote_choose_file(open->memory);
		answer(&open->subject, bytes_in(request), reply);
	}
	return bytes_value(reply->data, reply->len);
}

static void walk(Subject *subject, Bytes request, GByteArray *reply)
{
	const struct stack *native = (const void *)request.data;
	struct heap_stack stack = {};

	walk_heap_stack(&subject->interpreter, &stack, native);
	find_lent_stack(&subject->interpreter, native->bounds.thread_pointer, &stack.lent);
	g_byte_array_append(reply, (const guint8 *)&stack, heap_stack_bytes(&stack));
}

static void describe(Subject *subject, Bytes request, GByteArray *reply)
{
	const struct heap_frame *frames = (const void *)request.data;

	for (size_t i = 0; i < request.size / sizeof(*frames); i++) {
		g_autoptr(GByteArray) packed = g_byte_array_new();
		if (!runtimes[subject->interpreter.runtime]->describe(subject, &frames[i], packed))
			g_byte_array_set_size(packed, 0);
		g_byte_array_append(reply, (const guint8 *)&packed->len, sizeof(uint32_t));
		g_byte_array_append(reply, packed->data, packed->len);
	}
}

static void read_frames(Subject *subject, Bytes request, GByteArray *reply)
{
	g_autoptr(GArray) frames = array_with_room(sizeof(struct made_frame), USUAL_FRAMES);
	const struct event *event = (const void *)request.data;
	Snapshot snapshot = event_snapshot(event);

	runtimes[subject->interpreter.runtime]->read_frames(subject, event, &snapshot, frames);
	g_byte_array_append(reply, (const guint8 *)frames->data,
			    frames->len * sizeof(struct made_frame));
}

static void find_lock(Subject *subject, Bytes request, GByteArray *reply)
{
	HeldLock lock = runtimes[subject->interpreter.runtime]->find_lock(subject,
									  bytes_u64(request, 0));

	g_byte_array_append(reply, (const guint8 *)&lock, sizeof(lock));
}

static void look_at_tasks(Subject *subject, Bytes request, GByteArray *reply)
{
	OpenSubject *open = (OpenSubject *)subject;

	if (!open->tasks)
		open->tasks = task_sampler_new(runtimes[subject->interpreter.runtime], subject);
	task_sampler_look(open->tasks, reply);
}

#define HANDLER(answer)                                                        \
	static GVariant *serve_##answer(GVariant *args, int fd, int *reply_fd) \
	{                                                                      \
		return serve(args, answer);                                    \
	}
HANDLER(walk)
HANDLER(describe)
HANDLER(read_frames)
HANDLER(find_lock)
HANDLER(look_at_tasks)

void reader_main(void)
{
	static const Handler handlers[READER_OPS] = {
		[READER_OPEN] = { "(tay)", serve_open },
		[READER_WALK] = { "(tay)", serve_walk },
		[READER_DESCRIBE] = { "(tay)", serve_describe },
		[READER_READ_FRAMES] = { "(tay)", serve_read_frames },
		[READER_FIND_LOCK] = { "(tay)", serve_find_lock },
		[READER_LOOK_AT_TASKS] = { "(tay)", serve_look_at_tasks },
	};

	subjects = idmap_new(subject_close);
	if (!sandbox_enter(MEMORY_LIMIT, NULL))
		_exit(1);
	worker_serve(handlers, READER_OPS);
}
