#include "runtime/runtime_workers.h"

#include "base/clock.h"
#include "base/fd.h"
#include "elf/object_reader.h"
#include "elf/object_worker.h"
#include "proc/files.h"
#include "proc/host_helper.h"
#include "proc/mutex.h"

#include <fcntl.h>

#define MAX_PLAIN_FILES 16384
#define DECODER_IDLE_NS (30 * SECOND)

enum {
	// (runtime, request) and perhaps a file -> what its fetch gives
	RUNTIME_OP_FETCH,
	// tid -> the ids of its user, and its memory
	RUNTIME_OP_OPEN_MEMORY,
	// (tid, another as its process numbers them) -> our number for that one
	RUNTIME_OP_OUTER_TID,
	// (id, offset of mapped code) -> a struct interpreter, or no bytes
	RUNTIME_OP_DETECT = OBJECT_OPS,
	// (runtime, request, fetched) -> what its decode gives
	RUNTIME_OP_DECODE,
};

struct RuntimeWorkers {
	Binaries *binaries;
	Worker *helper;
	ObjectReader *decoder; // NULL while it has no work, so that its process ends
	int64_t decoder_used_ns;
	GHashTable *plain_files; // ID(id) of binaries that hold no interpreter
};

RuntimeWorkers *runtime_workers_new(Binaries *binaries)
{
	RuntimeWorkers workers = { binaries, worker_new(RUNTIME_HELPER_ROLE, HELPER_TIMEOUT_MS),
				   .plain_files = idmap_new(NULL) };
	return g_memdup2(&workers, sizeof(workers));
}

void runtime_workers_free(RuntimeWorkers *workers)
{
	g_clear_pointer(&workers->decoder, object_reader_free);
	worker_free(workers->helper);
	g_hash_table_unref(workers->plain_files);
	g_free(workers);
}

void runtime_workers_tidy(RuntimeWorkers *workers)
{
	if (monotonic_ns() - workers->decoder_used_ns > DECODER_IDLE_NS)
		g_clear_pointer(&workers->decoder, object_reader_free);
	if (workers->decoder)
		object_reader_tidy(workers->decoder);
}

static ObjectReader *use_decoder(RuntimeWorkers *workers)
{
	if (!workers->decoder)
		workers->decoder = object_reader_new(workers->binaries, RUNTIME_DECODER_ROLE, NULL,
						     NULL);
	workers->decoder_used_ns = monotonic_ns();
	return workers->decoder;
}

static bool take_interpreter(GVariant *reply, struct interpreter *found)
{
	if (!reply || g_variant_get_size(reply) != sizeof(*found))
		return false;
	g_variant_store(reply, found);
	return found->runtime < RUNTIME_COUNT && runtimes[found->runtime]->detect;
}

Detection runtime_detect(RuntimeWorkers *workers, const struct map_record *map,
			 struct interpreter *found)
{
	// The mapping may start in the padding before its segment; its middle is inside.
	uint64_t middle = map->length / 2;
	Binary *binary = map->binary;

	if (g_hash_table_contains(workers->plain_files, ID(binary->id)))
		return DETECTED_NONE;
	ObjectReader *decoder = use_decoder(workers);
	GVariant *args = g_variant_new("(tt)", binary->id, map->offset + middle);
	g_autoptr(GVariant) reply = object_reader_call(decoder, binary,
						       (Call){ RUNTIME_OP_DETECT, args, -1, "ay" });
	if (take_interpreter(reply, found)) {
		found->root += map->start + middle;
		// V8 maps a part of its code a second time, where its variables are not.
		bool is_copy = found->loop_bytes && found->root + found->loop_offset < map->start;
		return is_copy ? DETECTED_NONE : DETECTED_INTERPRETER;
	}
	if (!reply && object_reader_may_succeed(decoder, binary))
		return DETECTION_FAILED;
	if (g_hash_table_size(workers->plain_files) >= MAX_PLAIN_FILES)
		g_hash_table_remove_all(workers->plain_files);
	g_hash_table_add(workers->plain_files, ID(binary->id));
	object_reader_close(decoder, binary->id);
	return DETECTED_NONE;
}

static GBytes *take_bytes(GVariant *taken)
{
	g_autoptr(GVariant) reply = taken;

	return reply && g_variant_get_size(reply) ? g_variant_get_data_as_bytes(reply) : NULL;
}

GBytes *runtime_fetch(const RuntimeContext *context, Bytes request, int fd)
{
	GVariant *args = g_variant_new("(u@ay)", context->runtime,
				       bytes_value(request.data, request.size));

	return take_bytes(worker_call_unless_hung(context->workers->helper,
						  (Call){ RUNTIME_OP_FETCH, args, fd, "ay" }, NULL,
						  context->avoid_until_ns));
}

GBytes *runtime_decode(const RuntimeContext *context, Bytes request, Bytes fetched)
{
	GVariant *args = g_variant_new("(u@ay@ay)", context->runtime,
				       bytes_value(request.data, request.size),
				       bytes_value(fetched.data, fetched.size));

	return take_bytes(object_reader_call_plain(use_decoder(context->workers),
						   (Call){ RUNTIME_OP_DECODE, args, -1, "ay" },
						   context->avoid_until_ns));
}

char *runtime_open_memory(const RuntimeContext *context, uint32_t tid, int *memory)
{
	Call call = { RUNTIME_OP_OPEN_MEMORY, g_variant_new_uint32(tid), -1, "s" };
	g_autoptr(GVariant) reply = worker_call_unless_hung(context->workers->helper, call, memory,
							    context->avoid_until_ns);

	return reply && *memory >= 0 ? g_variant_dup_string(reply, NULL) : NULL;
}

uint32_t runtime_outer_tid(const RuntimeContext *context, uint32_t tid, uint32_t inner)
{
	Call call = { RUNTIME_OP_OUTER_TID, g_variant_new("(uu)", tid, inner), -1, "u" };
	g_autoptr(GVariant) reply = worker_call_unless_hung(context->workers->helper, call, NULL,
							    context->avoid_until_ns);

	return reply ? g_variant_get_uint32(reply) : 0;
}

void runtime_emit(const RuntimeContext *context, int type, uint64_t key, Bytes decoded)
{
	struct decoded_record *record = RECORD_NEW(decoded_record, type, monotonic_ns(),
						   decoded.size);

	record->key = key;
	record->bytes = decoded.size;
	if (decoded.size)
		memcpy(record->data, decoded.data, decoded.size);
	context->emit(context->sink, &record->head);
}

// A variant does not align its bytes. Caller frees.
static void *copy_struct(GVariant *args, size_t index)
{
	g_autoptr(GVariant) bytes = g_variant_get_child_value(args, index);

	return g_memdup2(g_variant_get_data(bytes), g_variant_get_size(bytes));
}

static GVariant *serve_fetch(GVariant *args, int fd, int *reply_fd)
{
	g_autoptr(GByteArray) fetched = g_byte_array_new();
	g_autofree void *request = copy_struct(args, 1);
	auto_fd file = fd;
	guint32 runtime;

	g_variant_get(args, "(u@ay)", &runtime, NULL);
	runtimes[runtime]->fetch(request, file, fetched);
	return bytes_value(fetched->data, fetched->len);
}

// The user is read afterwards, and from the same process. So an exec in between, which could change
// it, leaves a file of memory that is gone. A thread that has exited has none.
static GVariant *serve_open_memory(GVariant *args, int fd, int *reply_fd)
{
	g_autofree char *path = g_strdup_printf("/proc/%u", g_variant_get_uint32(args));
	auto_fd process = open(path, O_PATH | O_CLOEXEC);
	auto_fd memory = openat(process, "mem", O_RDONLY | O_CLOEXEC);
	auto_fd status_file = openat(process, "status", O_RDONLY | O_CLOEXEC);
	g_autoptr(GString) status = status_file >= 0 ? read_up_to(status_file, 1 << 20) : NULL;
	char *user = status ? strstr(status->str, "\nUid:") : NULL;

	if (!user || !strstr(user, "\nVmSize:"))
		return g_variant_new_string("");
	*reply_fd = fd_steal(&memory);
	return g_variant_new_take_string(g_strndup(user + 1, strcspn(user + 1, "\n")));
}

static GVariant *serve_outer_tid(GVariant *args, int fd, int *reply_fd)
{
	guint32 tid, inner;

	g_variant_get(args, "(uu)", &tid, &inner);
	return g_variant_new_uint32(outer_tid(tid, inner));
}

void runtime_helper_main(void)
{
	static const Handler handlers[] = {
		[RUNTIME_OP_FETCH] = { "(uay)", serve_fetch },
		[RUNTIME_OP_OPEN_MEMORY] = { "u", serve_open_memory },
		[RUNTIME_OP_OUTER_TID] = { "(uu)", serve_outer_tid },
	};

	if (chdir("/"))
		_exit(1);
	worker_serve(handlers, G_N_ELEMENTS(handlers));
}

static GVariant *serve_detect(GVariant *args, int fd, int *reply_fd)
{
	guint64 id, offset;
	uint64_t code_address = 0;

	g_variant_get(args, "(tt)", &id, &offset);
	const Image *image = object_image(worker_object(id));
	for (RuntimeId runtime = 0; runtime < RUNTIME_COUNT; runtime++) {
		struct interpreter found = { .runtime = runtime };
		if (!runtimes[runtime]->detect || !runtimes[runtime]->detect(image, &found))
			continue;
		if (image->header.e_ident[EI_CLASS] != ELFCLASS64 ||
		    !image_address(image, offset, &code_address))
			found.walker = 0;
		found.root -= code_address;
		return bytes_value(&found, sizeof(found));
	}
	return bytes_value("", 0);
}

static GVariant *serve_decode(GVariant *args, int fd, int *reply_fd)
{
	g_autoptr(GByteArray) decoded = g_byte_array_new();
	g_autofree void *request = copy_struct(args, 1);
	g_autoptr(GVariant) fetched = NULL;
	guint32 runtime;

	g_variant_get(args, "(u@ay@ay)", &runtime, NULL, &fetched);
	runtimes[runtime]->decode(
		request, (Bytes){ g_variant_get_data(fetched), g_variant_get_size(fetched) },
		decoded);
	return bytes_value(decoded->data, decoded->len);
}

void runtime_decoder_main(void)
{
	static const Handler handlers[] = {
		[RUNTIME_OP_DETECT - OBJECT_OPS] = { "(tt)", serve_detect },
		[RUNTIME_OP_DECODE - OBJECT_OPS] = { "(uayay)", serve_decode },
	};

	object_worker_main(runtimes_open_table, handlers, G_N_ELEMENTS(handlers));
}
