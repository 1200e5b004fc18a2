#include "elf/reader.h"

#include "base/clock.h"
#include "base/intern.h"
#include "base/stalls.h"
#include "elf/object_worker.h"

#define TIMEOUT_MS 10000
#define MAX_OPEN 64
#define IDLE_NS (60 * SECOND)
#define MAX_TROUBLES 4096
// A worker that cannot start says nothing about the file, but is not tried for every sample.
#define START_RETRY_NS (5 * SECOND)

// A file gets a second try without its DWARF, and no third.
typedef struct {
	int strikes;
	char *reason;
} Trouble;

enum { SYMBOLS_ONLY = 1, GIVEN_UP = 2 };

struct Reader {
	Binaries *binaries;
	Worker *worker;
	uint64_t generation; // of the worker that open describes
	GHashTable *open;    // ID(id) to ID(when it was last used)
	GHashTable *troubles;
	Stalls *stalls;
	char *start_error;
	int64_t retry_ns;
	OnOpen *on_open;
	void *context;
};

static void trouble_free(void *item)
{
	g_free(((Trouble *)item)->reason);
	g_free(item);
}

Reader *reader_new(Binaries *binaries, const char *role, OnOpen *on_open, void *context)
{
	Reader reader = {
		.binaries = binaries,
		.worker = worker_new(role, TIMEOUT_MS),
		.open = idmap_new(NULL),
		.troubles = idmap_new(trouble_free),
		.stalls = stalls_new(),
		.on_open = on_open,
		.context = context,
	};
	return g_memdup2(&reader, sizeof(reader));
}

void reader_free(Reader *reader)
{
	worker_free(reader->worker);
	g_hash_table_unref(reader->open);
	g_hash_table_unref(reader->troubles);
	stalls_free(reader->stalls);
	g_free(reader->start_error);
	g_free(reader);
}

static int strikes_of(const Reader *reader, const Binary *binary)
{
	const Trouble *trouble = g_hash_table_lookup(reader->troubles, ID(binary->id));
	return binary->fd < 0 ? GIVEN_UP : trouble ? trouble->strikes : 0;
}

static void strike(Reader *reader, const Binary *binary, int count, const char *reason)
{
	Trouble trouble = { strikes_of(reader, binary) + count, g_strdup(reason) };

	if (g_hash_table_size(reader->troubles) >= MAX_TROUBLES)
		g_hash_table_remove_all(reader->troubles);
	g_hash_table_insert(reader->troubles, ID(binary->id), g_memdup2(&trouble, sizeof(trouble)));
}

static void forget_if_restarted(Reader *reader)
{
	if (reader->generation != worker_generation(reader->worker))
		g_hash_table_remove_all(reader->open);
	reader->generation = worker_generation(reader->worker);
}

// That is no fault of the file, but stays its problem until it has been read.
static bool note_if_stalled(Reader *reader, const Binary *binary)
{
	bool is_stalled = stalls_until(reader->stalls, binary->identity.device);

	if (is_stalled && !strikes_of(reader, binary))
		strike(reader, binary, 0, "its file system has stalled");
	return is_stalled;
}

static GVariant *call_about(Reader *reader, const Binary *binary, Call call)
{
	g_autoptr(GError) error = NULL;
	GVariant *reply = worker_call(reader->worker, call, NULL, &error);

	forget_if_restarted(reader);
	g_clear_pointer(&reader->start_error, g_free);
	if (reply && !strikes_of(reader, binary))
		g_hash_table_remove(reader->troubles, ID(binary->id));
	if (reply)
		return reply;
	if (error->code == ERROR_UNAVAILABLE) {
		reader->start_error = g_strdup(error->message);
		reader->retry_ns = monotonic_ns() + START_RETRY_NS;
	} else if (worker_was_blocked(reader->worker)) {
		stalls_add(reader->stalls, binary->identity.device);
		note_if_stalled(reader, binary);
	} else {
		g_autofree char *reason = g_strconcat(error->message, " reading it", NULL);
		strike(reader, binary, 1, reason);
	}
	return NULL;
}

void reader_close(Reader *reader, uint64_t id)
{
	if (!g_hash_table_remove(reader->open, ID(id)))
		return;
	Call call = { OBJECT_CLOSE, g_variant_new_uint64(id), -1, "()" };
	g_autoptr(GVariant) reply = worker_call(reader->worker, call, NULL, NULL);
	forget_if_restarted(reader);
}

static void close_least_used(Reader *reader)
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
	reader_close(reader, GPOINTER_TO_SIZE(oldest));
}

static bool open_in_worker(Reader *reader, Binary *binary)
{
	if (g_hash_table_size(reader->open) >= MAX_OPEN)
		close_least_used(reader);

	GVariant *args = g_variant_new("(tb)", binary->id,
				       strikes_of(reader, binary) < SYMBOLS_ONLY);
	g_autoptr(GVariant) reply = call_about(reader, binary,
					       (Call){ OBJECT_OPEN, args, binary->fd, "(ss)" });
	if (!reply)
		return false;
	const char *error, *build_id;
	g_variant_get(reply, "(&s&s)", &error, &build_id);
	if (*error) {
		strike(reader, binary, GIVEN_UP, error);
		return false;
	}
	g_hash_table_insert(reader->open, ID(binary->id), ID(monotonic_ns()));
	if (reader->on_open)
		reader->on_open(reader->context, binary, build_id);
	return g_hash_table_contains(reader->open, ID(binary->id));
}

GVariant *reader_call_plain(Reader *reader, Call call, int64_t *avoid_until_ns)
{
	GVariant *reply = worker_call_unless_hung(reader->worker, call, NULL, avoid_until_ns);

	forget_if_restarted(reader);
	return reply;
}

GVariant *reader_call(Reader *reader, Binary *binary, Call call)
{
	g_autoptr(GVariant) args = g_variant_ref_sink(call.args);

	if (!reader_may_succeed(reader, binary) || note_if_stalled(reader, binary) ||
	    (reader->start_error && monotonic_ns() < reader->retry_ns))
		return NULL;
	worker_check(reader->worker);
	forget_if_restarted(reader);
	if (!g_hash_table_contains(reader->open, ID(binary->id)) && !open_in_worker(reader, binary))
		return NULL;
	g_hash_table_insert(reader->open, ID(binary->id), ID(monotonic_ns()));

	g_autoptr(GVariant) reply = call_about(reader, binary, call);
	if (binary_is_intact(binary))
		return g_steal_pointer(&reply);
	strike(reader, binary, GIVEN_UP, "it was overwritten before it could be read");
	return NULL;
}

const char *reader_problem(const Reader *reader, const Binary *binary)
{
	const Trouble *trouble = g_hash_table_lookup(reader->troubles, ID(binary->id));

	if (binary->fd < 0)
		return "it could not be opened";
	return trouble ? trouble->reason : reader->start_error;
}

bool reader_may_succeed(const Reader *reader, const Binary *binary)
{
	return strikes_of(reader, binary) < GIVEN_UP;
}

void reader_tidy(Reader *reader)
{
	g_autoptr(GList) ids = g_hash_table_get_keys(reader->open);
	int64_t now_ns = monotonic_ns();

	for (GList *id = ids; id; id = id->next) {
		int64_t used_ns =
			(int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(reader->open, id->data));
		if (now_ns - used_ns > IDLE_NS ||
		    !binaries_has(reader->binaries, GPOINTER_TO_SIZE(id->data)))
			reader_close(reader, GPOINTER_TO_SIZE(id->data));
	}
}
