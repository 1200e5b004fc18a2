#include "elf/object_reader.h"

#include "base/clock.h"
#include "base/intern.h"
#include "base/stalls.h"
#include "elf/object_worker.h"

#define TIMEOUT_MS 10000
#define MAX_OPEN 64
#define IDLE_NS (60 * SECOND)
#define MAX_FAILED 4096

// A file gets a second try without its DWARF, and no third.
typedef struct {
	int count;
	char *reason;
} Failures;

enum { SYMBOLS_ONLY = 1, GIVEN_UP = 2 };

struct ObjectReader {
	Binaries *binaries;
	Worker *worker;
	uint64_t generation; // of the worker that open describes
	GHashTable *open;    // ID(id) to ID(when it was last used)
	GHashTable *failed;
	Stalls *stalls;
	OnOpen *on_open;
	void *context;
};

static void failures_free(void *item)
{
	g_free(((Failures *)item)->reason);
	g_free(item);
}

ObjectReader *object_reader_new(Binaries *binaries, const char *role, OnOpen *on_open,
				void *context)
{
	ObjectReader reader = {
		.binaries = binaries,
		.worker = worker_new(role, TIMEOUT_MS),
		.open = idmap_new(NULL),
		.failed = idmap_new(failures_free),
		.stalls = stalls_new(),
		.on_open = on_open,
		.context = context,
	};
	return g_memdup2(&reader, sizeof(reader));
}

void object_reader_free(ObjectReader *reader)
{
	worker_free(reader->worker);
	g_hash_table_unref(reader->open);
	g_hash_table_unref(reader->failed);
	stalls_free(reader->stalls);
	g_free(reader);
}

static int failure_count(const ObjectReader *reader, const Binary *binary)
{
	const Failures *failures = g_hash_table_lookup(reader->failed, ID(binary->id));
	return binary->fd < 0 ? GIVEN_UP : failures ? failures->count : 0;
}

static void add_failure(ObjectReader *reader, const Binary *binary, int count, const char *reason)
{
	Failures failures = { failure_count(reader, binary) + count, g_strdup(reason) };

	if (g_hash_table_size(reader->failed) >= MAX_FAILED)
		g_hash_table_remove_all(reader->failed);
	g_hash_table_insert(reader->failed, ID(binary->id), g_memdup2(&failures, sizeof(failures)));
}

static void forget_if_restarted(ObjectReader *reader)
{
	if (reader->generation != worker_generation(reader->worker))
		g_hash_table_remove_all(reader->open);
	reader->generation = worker_generation(reader->worker);
}

// That is no fault of the file, but stays its problem until it has been read.
static bool note_if_stalled(ObjectReader *reader, const Binary *binary)
{
	bool is_stalled = stalls_until(reader->stalls, binary->identity.device);

	if (is_stalled && !failure_count(reader, binary))
		add_failure(reader, binary, 0, "its file system has stalled");
	return is_stalled;
}

static GVariant *call_about(ObjectReader *reader, const Binary *binary, Call call)
{
	g_autoptr(GError) error = NULL;
	GVariant *reply = worker_call(reader->worker, call, NULL, &error);

	forget_if_restarted(reader);
	if (reply && !failure_count(reader, binary))
		g_hash_table_remove(reader->failed, ID(binary->id));
	// A worker that cannot start says nothing about any file.
	if (reply || error->code == ERROR_UNAVAILABLE)
		return reply;
	if (worker_was_blocked(reader->worker)) {
		stalls_add(reader->stalls, binary->identity.device);
		note_if_stalled(reader, binary);
	} else {
		g_autofree char *reason = g_strconcat(error->message, " reading it", NULL);
		add_failure(reader, binary, 1, reason);
	}
	return NULL;
}

void object_reader_close(ObjectReader *reader, uint64_t id)
{
	if (!g_hash_table_remove(reader->open, ID(id)))
		return;
	Call call = { OBJECT_CLOSE, g_variant_new_uint64(id), -1, "()" };
	g_autoptr(GVariant) reply = worker_call(reader->worker, call, NULL, NULL);
	forget_if_restarted(reader);
}

static void close_least_used(ObjectReader *reader)
{
	GHashTableIter iter;
	void *id, *used, *oldest = NULL, *oldest_used = NULL;

	g_hash_table_iter_init(&iter, reader->open);
	while (g_hash_table_iter_next(&iter, &id, &used)) {
		if (!oldest || GPOINTER_TO_SIZE(used) < GPOINTER_TO_SIZE(oldest_used)) {
			oldest = id;
			oldest_used = used;
		}
	}
	object_reader_close(reader, GPOINTER_TO_SIZE(oldest));
}

static bool open_in_worker(ObjectReader *reader, Binary *binary)
{
	if (g_hash_table_size(reader->open) >= MAX_OPEN)
		close_least_used(reader);

	GVariant *args = g_variant_new("(tb)", binary->id,
				       failure_count(reader, binary) < SYMBOLS_ONLY);
	g_autoptr(GVariant) reply = call_about(reader, binary,
					       (Call){ OBJECT_OPEN, args, binary->fd, "(ss)" });
	if (!reply)
		return false;
	const char *error, *build_id;
	g_variant_get(reply, "(&s&s)", &error, &build_id);
	if (*error) {
		add_failure(reader, binary, GIVEN_UP, error);
		return false;
	}
	g_hash_table_insert(reader->open, ID(binary->id), ID(monotonic_ns()));
	if (reader->on_open)
		reader->on_open(reader->context, binary, build_id);
	return g_hash_table_contains(reader->open, ID(binary->id));
}

GVariant *object_reader_call_plain(ObjectReader *reader, Call call, int64_t *avoid_until_ns)
{
	GVariant *reply = worker_call_unless_hung(reader->worker, call, NULL, avoid_until_ns);

	forget_if_restarted(reader);
	return reply;
}

GVariant *object_reader_call(ObjectReader *reader, Binary *binary, Call call)
{
	g_autoptr(GVariant) args = g_variant_ref_sink(call.args);

	if (!object_reader_may_succeed(reader, binary) || note_if_stalled(reader, binary))
		return NULL;
	worker_check(reader->worker);
	forget_if_restarted(reader);
	if (!g_hash_table_contains(reader->open, ID(binary->id)) && !open_in_worker(reader, binary))
		return NULL;
	g_hash_table_insert(reader->open, ID(binary->id), ID(monotonic_ns()));

	g_autoptr(GVariant) reply = call_about(reader, binary, call);
	if (binary_is_intact(binary))
		return g_steal_pointer(&reply);
	add_failure(reader, binary, GIVEN_UP, "it was overwritten before it could be read");
	return NULL;
}

const char *object_reader_problem(const ObjectReader *reader, const Binary *binary)
{
	const Failures *failures = g_hash_table_lookup(reader->failed, ID(binary->id));

	if (binary->fd < 0)
		return "it could not be opened";
	return failures ? failures->reason : worker_start_error(reader->worker);
}

bool object_reader_may_succeed(const ObjectReader *reader, const Binary *binary)
{
	return failure_count(reader, binary) < GIVEN_UP;
}

void object_reader_tidy(ObjectReader *reader)
{
	g_autoptr(GList) ids = g_hash_table_get_keys(reader->open);
	int64_t now_ns = monotonic_ns();

	for (GList *id = ids; id; id = id->next) {
		int64_t used_ns =
			(int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(reader->open, id->data));
		if (now_ns - used_ns > IDLE_NS ||
		    !binaries_has(reader->binaries, GPOINTER_TO_SIZE(id->data)))
			object_reader_close(reader, GPOINTER_TO_SIZE(id->data));
	}
}
