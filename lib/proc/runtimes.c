#include "proc/runtimes.h"

#include "base/clock.h"
#include "base/text.h"
#include "elf/reader.h"
#include "ingest/python.h"
#include "proc/helper.h"
#include "proc/runtime_helper.h"

#define MAX_CODES 16384
#define CODE_RETRY_NS (200 * MILLISECOND)
#define MAX_OTHER_FILES 16384
// The smallest build of CPython is twice this.
#define MIN_PYTHON_BYTES (1u << 20)
#define DETECTION_IDLE_NS (30 * SECOND)
// A file that has grown past this is read slowly, since a sparse one costs its owner nothing.
#define LARGE_JIT_FILE_BYTES (1LL << 30)
#define JIT_READS_AT_ONCE 8

// For a process that makes code but has no file of names, so far.
#define JIT_SEARCH_INTERVAL_NS (500 * MILLISECOND)

struct Runtimes {
	const EnricherOptions *options;
	Binaries *binaries;
	Reader *reader; // NULL while no new files come, so that its worker ends
	int64_t detected_ns;
	Worker *helper;
	GHashTable *others; // ID(id) of binaries that hold no CPython
	GHashTable *codes;  // ID(key) to ID(the time from which an event may ask for it again)
};

void runtime_clear(Runtime *runtime)
{
	g_clear_pointer(&runtime->jitdump, binary_unref);
	*runtime = (Runtime){};
}

Runtime runtime_fork(const Runtime *parent, uint32_t parent_pid)
{
	return (Runtime){ .is_python = parent->is_python,
			  .python = parent->python,
			  .parent_pid = parent_pid,
			  .makes_code = parent->makes_code };
}

Runtimes *runtimes_new(Binaries *binaries, const EnricherOptions *options)
{
	Runtimes runtimes = { options, binaries,
			      .helper = worker_new(RUNTIME_ROLE, HELPER_TIMEOUT_MS),
			      .others = idmap_new(NULL), .codes = idmap_new(NULL) };
	return g_memdup2(&runtimes, sizeof(runtimes));
}

void runtimes_free(Runtimes *runtimes)
{
	g_clear_pointer(&runtimes->reader, reader_free);
	g_hash_table_unref(runtimes->others);
	worker_free(runtimes->helper);
	g_hash_table_unref(runtimes->codes);
	g_free(runtimes);
}

void runtimes_tidy(Runtimes *runtimes)
{
	if (monotonic_ns() - runtimes->detected_ns > DETECTION_IDLE_NS)
		g_clear_pointer(&runtimes->reader, reader_free);
	if (runtimes->reader)
		reader_tidy(runtimes->reader);
}

static GVariant *ask_if_python(Runtimes *runtimes, Binary *binary, uint64_t offset)
{
	Call call = { OBJECT_PYTHON, g_variant_new("(tt)", binary->id, offset), -1, "ay" };

	if (!runtimes->reader)
		runtimes->reader = reader_new(runtimes->binaries, "detection", NULL, NULL);
	runtimes->detected_ns = monotonic_ns();
	return reader_call(runtimes->reader, binary, call);
}

// A file of any name can hold CPython, so each that is large enough is examined once.
static bool detect_python(Runtimes *runtimes, Runtime *runtime, const struct map_record *map)
{
	// The mapping may start in the padding before its segment; its middle is inside.
	uint64_t middle = map->length / 2;
	Binary *binary = map->binary;

	if (runtime->python.minor || binary->identity.size < MIN_PYTHON_BYTES ||
	    g_hash_table_contains(runtimes->others, ID(binary->id)))
		return true;
	g_autoptr(GVariant) reply = ask_if_python(runtimes, binary, map->offset + middle);
	if (!reply && reader_may_succeed(runtimes->reader, binary))
		return false;
	if (!reply || g_variant_get_size(reply) != sizeof(runtime->python)) {
		if (g_hash_table_size(runtimes->others) >= MAX_OTHER_FILES)
			g_hash_table_remove_all(runtimes->others);
		g_hash_table_add(runtimes->others, ID(binary->id));
		reader_close(runtimes->reader, binary->id);
		return true;
	}
	g_variant_store(reply, &runtime->python);
	runtime->python.interpreter_at += map->start + middle;
	runtime->is_python = true;
	runtime->has_told_kernel = false;
	return true;
}

bool runtime_see_map(Runtimes *runtimes, Runtime *runtime, const struct map_record *map)
{
	if (!map->binary || g_str_has_prefix(map->path, "/memfd:"))
		runtime->makes_code |= strcmp(map->path, "[vsyscall]") != 0;
	if (!map->binary)
		return true;
	if (!g_pattern_match_simple("jit-*.dump", text_basename(map->path)))
		return detect_python(runtimes, runtime, map);
	g_clear_pointer(&runtime->jitdump, binary_unref);
	runtime->jitdump = binary_ref(map->binary);
	runtime->files[JIT_DUMP].offset = 0;
	return true;
}

static GVariant *ask(Runtimes *runtimes, Runtime *runtime, Call call)
{
	return worker_call_unless_hung(runtimes->helper, call, NULL, &runtime->avoid_until_ns);
}

static GVariant *layout_value(const Runtime *runtime)
{
	return bytes_value(&runtime->python, sizeof(runtime->python));
}

struct python_stack *runtime_peek_python(Runtimes *runtimes, Runtime *runtime,
					 const struct event *event)
{
	if (!runtime->python.minor)
		return NULL;
	GVariant *args = g_variant_new("(u@ayt)", event->who.tid, layout_value(runtime),
				       event_stack(event)->bounds.thread_pointer);
	g_autoptr(GVariant) reply = ask(runtimes, runtime,
					(Call){ RUNTIME_WALK_PYTHON, args, -1, "ay" });
	return reply && g_variant_get_size(reply) == sizeof(struct python_stack) ?
		       g_memdup2(g_variant_get_data(reply), sizeof(struct python_stack)) :
		       NULL;
}

// Through the process, unless its first thread has gone: the sampled one may have since. If the
// whole process has, its parent holds the objects that it inherited.
static GVariant *read_code(Runtimes *runtimes, Runtime *runtime, const struct identity *who,
			   const struct python_frame *frame)
{
	const uint32_t tids[] = { who->pid, who->tid != who->pid ? who->tid : 0,
				  runtime->parent_pid };

	for (size_t i = 0; i < G_N_ELEMENTS(tids); i++) {
		if (!tids[i])
			continue;
		GVariant *args = g_variant_new("(u@aytt)", tids[i], layout_value(runtime),
					       frame->code, frame->fingerprint);
		g_autoptr(GVariant) reply = ask(runtimes, runtime,
						(Call){ RUNTIME_READ_CODE, args, -1, "(uayss)" });
		const char *name = "";
		if (reply)
			g_variant_get_child(reply, 2, "&s", &name);
		if (*name)
			return g_steal_pointer(&reply);
	}
	return NULL;
}

static void emit_code(Runtimes *runtimes, const Runtime *runtime, uint64_t key, GVariant *reply)
{
	g_autoptr(GVariant) lines = NULL;
	const char *name, *file;
	guint32 first_line;

	g_variant_get(reply, "(u@ay&s&s)", &first_line, &lines, &name, &file);
	size_t size = g_variant_get_size(lines);
	struct code_record *code = RECORD_NEW(code_record, RECORD_CODE, monotonic_ns(),
					      size + strlen(name) + strlen(file) + 2);
	code->key = key;
	code->minor = runtime->python.minor;
	code->first_line = first_line;
	code->code_start = runtime->python.code_start;
	code->lines_bytes = size;
	g_variant_store(lines, code->text);
	g_stpcpy(g_stpcpy(code->text + size, name) + 1, file);
	runtimes->options->emit(runtimes->options->context, &code->head);
}

static void send_codes(Runtimes *runtimes, Runtime *runtime, const struct event *event)
{
	const struct python_stack *stack = event_python(event);

	if (g_hash_table_size(runtimes->codes) >= MAX_CODES)
		g_hash_table_remove_all(runtimes->codes);
	for (size_t i = 0; stack && i < MIN(stack->count, PYTHON_FRAMES); i++) {
		const struct python_frame *frame = &stack->frames[i];
		uint64_t key = code_key(&event->who, frame);
		if (!frame->code || event->head.time_ns < idmap_get(runtimes->codes, key))
			continue;
		g_autoptr(GVariant) reply = read_code(runtimes, runtime, &event->who, frame);
		// Code that still runs after a failed read was not gone, so it gets another.
		g_hash_table_insert(runtimes->codes, ID(key),
				    ID(reply ? INT64_MAX : monotonic_ns() + CODE_RETRY_NS));
		if (reply)
			emit_code(runtimes, runtime, key, reply);
	}
}

static void emit_jit(Runtimes *runtimes, uint32_t pid, JitFormat format, Bytes bytes,
		     bool from_start)
{
	struct jit_record *record = RECORD_NEW(jit_record, RECORD_JIT, monotonic_ns(), bytes.size);

	record->pid = pid;
	record->format = format;
	record->bytes = bytes.size;
	record->from_start = from_start;
	memcpy(record->data, bytes.data, bytes.size);
	runtimes->options->emit(runtimes->options->context, &record->head);
}

// Returns whether there may be more to read.
static bool read_jit_piece(Runtimes *runtimes, Runtime *runtime, const struct identity *who,
			   JitFormat format)
{
	JitFile *file = &runtime->files[format];
	size_t overlap = MIN(file->offset, JIT_TAIL_BYTES);

	int64_t start_ns = clock_ns(CLOCK_REALTIME) - monotonic_ns() + runtime->start_ns;
	GVariant *args = g_variant_new("(uuxx)", who->tid, who->uid, start_ns,
				       file->offset - (int64_t)overlap);
	g_autoptr(GVariant) reply = ask(runtimes, runtime,
					(Call){ RUNTIME_READ_JIT, args,
						format == JIT_DUMP ? runtime->jitdump->fd : -1,
						"ay" });
	if (!reply || !g_variant_get_size(reply))
		return false;

	Bytes bytes = { g_variant_get_data(reply), g_variant_get_size(reply) },
	      fresh = bytes_from(bytes, overlap);
	if (bytes.size < overlap || memcmp(bytes.data, file->tail, overlap) != 0) {
		file->offset = 0;
		return true;
	}
	if (fresh.size)
		emit_jit(runtimes, who->pid, format, fresh, !file->offset);
	file->offset += (int64_t)fresh.size;
	overlap = MIN(file->offset, JIT_TAIL_BYTES);
	memcpy(file->tail, bytes.data + bytes.size - overlap, overlap);
	return bytes.size == JIT_READ_BYTES;
}

// Whatever code an event ran in was announced before the event, so a read after it finds that.
static void follow_jit(Runtimes *runtimes, Runtime *runtime, const struct event *event)
{
	if ((int64_t)event->head.time_ns < runtime->next_read_ns)
		return;
	int64_t now_ns = monotonic_ns();
	bool is_large = false;
	for (int format = 0; format < JIT_FORMATS; format++) {
		for (int reads = 0;
		     reads < JIT_READS_AT_ONCE &&
		     (format == JIT_PERF_MAP || (runtime->jitdump && runtime->jitdump->fd >= 0)) &&
		     read_jit_piece(runtimes, runtime, &event->who, format);
		     reads++)
			;
		is_large |= runtime->files[format].offset > LARGE_JIT_FILE_BYTES;
	}
	bool has_names = runtime->files[JIT_PERF_MAP].offset || runtime->jitdump;
	runtime->next_read_ns = now_ns + (has_names && !is_large ? 0 : JIT_SEARCH_INTERVAL_NS);
}

static void tell_kernel(Runtimes *runtimes, Runtime *runtime, const struct identity *who)
{
	const EnricherOptions *options = runtimes->options;

	runtime->python.process_id = who->process_id;
	runtime->python.exec_id = who->exec_id;
	runtime->has_told_kernel = options->set_python(options->kernel, who->pid, &runtime->python);
}

void runtime_see_event(Runtimes *runtimes, Runtime *runtime, struct event *event)
{
	if (event->flags & EVENT_NO_USER)
		return;
	runtime->start_ns = MIN(runtime->start_ns ?: INT64_MAX, (int64_t)event->who.start_ns);
	if (runtime->python.minor && !runtime->has_told_kernel)
		tell_kernel(runtimes, runtime, &event->who);
	if (runtime->is_python)
		event->flags |= runtime->python.minor ? EVENT_KNOWN_PYTHON : EVENT_UNKNOWN_PYTHON;
	if (event_python(event))
		python_stack_order((struct python_stack *)event_python(event));
	if ((runtime->python.minor || runtime->makes_code) && event_stack(event) &&
	    runtimes->options->saw_runtime)
		g_atomic_int_set(runtimes->options->saw_runtime, true);
	send_codes(runtimes, runtime, event);
	if (runtime->makes_code && event_stack(event))
		follow_jit(runtimes, runtime, event);
}
