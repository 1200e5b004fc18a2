#include "runtime/memory_readers.h"

#include "base/clock.h"
#include "base/fd.h"
#include "proc/host_helper.h"

#define MAX_READERS 16
// Of one reader. Each takes a descriptor there.
#define MAX_SUBJECTS 256
#define IDLE_NS (60 * SECOND)

typedef struct {
	Worker *worker;
	uint64_t generation;  // the worker's, in which it knows the subjects
	GHashTable *subjects; // ID(number) to ID(when it was last used)
	int64_t used_ns;
} Reader;

struct Readers {
	RuntimeWorkers *workers;
	GHashTable *by_user; // the ids of a process's user, as text, to Reader
};

static void reader_free(void *item)
{
	Reader *reader = item;

	worker_free(reader->worker);
	g_hash_table_unref(reader->subjects);
	g_free(reader);
}

Readers *readers_new(RuntimeWorkers *workers)
{
	Readers readers = { workers,
			    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, reader_free) };
	return g_memdup2(&readers, sizeof(readers));
}

void readers_free(Readers *readers)
{
	g_hash_table_unref(readers->by_user);
	g_free(readers);
}

static Call call_of(ReaderOp op, uint64_t number, Bytes request, int fd)
{
	return (Call){ op, g_variant_new("(t@ay)", number, bytes_value(request.data, request.size)),
		       fd, "ay" };
}

static void notice_restart(Reader *reader)
{
	if (reader->generation != worker_generation(reader->worker))
		g_hash_table_remove_all(reader->subjects);
	reader->generation = worker_generation(reader->worker);
}

static void forget_unused(Reader *reader, int64_t since_ns)
{
	GHashTableIter iter;
	void *number, *used_ns;

	for (g_hash_table_iter_init(&iter, reader->subjects);
	     g_hash_table_iter_next(&iter, &number, &used_ns);) {
		if ((int64_t)GPOINTER_TO_SIZE(used_ns) >= since_ns)
			continue;
		g_autoptr(GVariant) reply = worker_call(
			reader->worker,
			call_of(READER_OPEN, GPOINTER_TO_SIZE(number), (Bytes){}, -1), NULL, NULL);
		g_hash_table_iter_remove(&iter);
	}
}

static gboolean tidy_reader(void *user, void *item, void *unused)
{
	Reader *reader = item;

	if (monotonic_ns() - reader->used_ns > IDLE_NS)
		return TRUE;
	forget_unused(reader, monotonic_ns() - IDLE_NS);
	return FALSE;
}

void readers_tidy(Readers *readers)
{
	g_hash_table_foreach_remove(readers->by_user, tidy_reader, NULL);
}

static void end_least_used(Readers *readers)
{
	const Reader *least = NULL;
	void *user, *reader, *least_user = NULL;
	GHashTableIter iter;

	for (g_hash_table_iter_init(&iter, readers->by_user);
	     g_hash_table_iter_next(&iter, &user, &reader);) {
		if (least && least->used_ns <= ((Reader *)reader)->used_ns)
			continue;
		least = reader;
		least_user = user;
	}
	g_hash_table_remove(readers->by_user, least_user);
}

static Reader *reader_of_user(Readers *readers, const char *user)
{
	Reader *reader = g_hash_table_lookup(readers->by_user, user);

	if (reader)
		return reader;
	if (g_hash_table_size(readers->by_user) >= MAX_READERS)
		end_least_used(readers);
	reader = g_memdup2(&(Reader){ worker_new(READER_ROLE, HELPER_TIMEOUT_MS),
				      .subjects = idmap_new(NULL) },
			   sizeof(Reader));
	g_hash_table_insert(readers->by_user, g_strdup(user), reader);
	return reader;
}

// Through the process, unless its first thread has gone.
static Reader *open_subject(Readers *readers, const ReadFrom *from, uint64_t number)
{
	RuntimeContext context = { readers->workers, .avoid_until_ns = from->avoid_until_ns };
	auto_fd memory = -1;
	g_autofree char *user = runtime_open_memory(&context, from->pid, &memory);

	if (!user && from->pid == from->who->pid && from->who->tid != from->pid)
		user = runtime_open_memory(&context, from->who->tid, &memory);
	if (!user)
		return NULL;
	Reader *reader = reader_of_user(readers, user);
	for (int64_t age_ns = IDLE_NS; g_hash_table_size(reader->subjects) >= MAX_SUBJECTS;)
		forget_unused(reader, monotonic_ns() - (age_ns /= 4));
	g_autoptr(GVariant) reply = worker_call_unless_hung(
		reader->worker, call_of(READER_OPEN, number, BYTES_OF(from->interpreter), memory),
		NULL, from->avoid_until_ns);
	notice_restart(reader);
	return reply ? reader : NULL;
}

static gboolean has_subject(void *user, void *reader, void *number)
{
	notice_restart(reader);
	return g_hash_table_contains(((Reader *)reader)->subjects, number);
}

GBytes *readers_ask(Readers *readers, const ReadFrom *from, ReaderOp op, Bytes request)
{
	const struct identity *who = from->who;
	// A process that changes its user goes to that user's reader.
	uint64_t number = hash_mix(hash_mix(who->process_id + who->exec_id) +
				   from->interpreter->root +
				   ((uint64_t)who->uid << 32 | from->pid));
	Reader *reader = g_hash_table_find(readers->by_user, has_subject, ID(number)) ?:
				 open_subject(readers, from, number);

	if (!reader)
		return NULL;
	reader->used_ns = monotonic_ns();
	g_hash_table_insert(reader->subjects, ID(number), ID(reader->used_ns));
	g_autoptr(GVariant) reply = worker_call_unless_hung(
		reader->worker, call_of(op, number, request, -1), NULL, from->avoid_until_ns);
	return reply ? g_variant_get_data_as_bytes(reply) : NULL;
}
