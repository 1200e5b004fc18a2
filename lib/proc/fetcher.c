#include "proc/fetcher.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/queue.h"
#include "base/worker.h"
#include "proc/download.h"
#include "proc/host_helper.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define MAX_ENTRIES 4096
#define MAX_FILES 512
// Leaves the worker time to give up by itself and remove what it has written.
#define GRACE_SECONDS 10
#define RETRY_FAILURE_NS MINUTE
// Also for a file that was dropped, so that a full cache does not download in a circle.
#define RETRY_MISS_NS (10 * MINUTE)
#define PENDING INT64_MAX

typedef struct {
	char *build_id;
	int fd; // or -1, and then not asked for before retry_ns
	uint64_t bytes;
	int64_t retry_ns;
} Entry;

struct Fetcher {
	FetcherOptions options;
	GThread *thread;
	Queue *wanted; // of pending entries
	int cancel[2];

	GMutex lock; // for the rest, and the entries
	GHashTable *entries;
	GQueue files; // the entries that have one, least recently used first
	uint64_t bytes;
	bool is_stopping;
};

static void entry_free(void *item)
{
	Entry *entry = item;

	fd_clear(&entry->fd);
	g_free(entry->build_id);
	g_free(entry);
}

// Returns the file or a negative errno.
static int download(const Fetcher *fetcher, Worker *worker, const char *build_id, uint64_t *bytes)
{
	const FetcherOptions *options = &fetcher->options;
	GVariant *args = g_variant_new("(^aystu)", options->urls, build_id, options->max_file_bytes,
				       options->max_seconds);
	auto_fd fd = -1;
	g_autoptr(GVariant) reply = worker_call(
		worker, (Call){ HELPER_DOWNLOAD, args, fetcher->cancel[0], "q" }, &fd, NULL);
	struct stat status;

	if (fd < 0)
		return -((reply ? g_variant_get_uint16(reply) : 0) ?: EIO);
	if (fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    (uint64_t)status.st_size > options->max_file_bytes)
		return -EFBIG;
	*bytes = status.st_size;
	return fd_steal(&fd);
}

static void drop_oldest_file(Fetcher *fetcher)
{
	Entry *entry = g_queue_pop_head(&fetcher->files);

	fetcher->bytes -= entry->bytes;
	fd_clear(&entry->fd);
	entry->retry_ns = monotonic_ns() + RETRY_MISS_NS;
}

static void settle(Fetcher *fetcher, Entry *entry, int result, uint64_t bytes)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->lock);
	// EIO is a full disk, or a file that turned out larger than announced.
	bool is_lasting = result == -ENOENT || result == -EFBIG || result == -EIO ||
			  result == -ETIME;

	entry->retry_ns = monotonic_ns() + (is_lasting ? RETRY_MISS_NS : RETRY_FAILURE_NS);
	if (result < 0)
		return;
	entry->fd = result;
	entry->bytes = bytes;
	fetcher->bytes += bytes;
	g_queue_push_tail(&fetcher->files, entry);
	while (fetcher->bytes > fetcher->options.max_cache_bytes ||
	       fetcher->files.length > MAX_FILES)
		drop_oldest_file(fetcher);
}

static bool is_stopping(Fetcher *fetcher)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->lock);
	return fetcher->is_stopping;
}

static const char *describe(int error)
{
	if (error == DOWNLOAD_KEPT_USER)
		return "downloading as the daemon's own user would open history to the server; grant CAP_SETUID, CAP_SETGID and CAP_KILL";
	return error == DOWNLOAD_CUT_OFF ? "the download was cut off" : g_strerror(error);
}

static void *run(void *context)
{
	Fetcher *fetcher = context;
	g_autoptr(Worker) worker =
		worker_new(HELPER_ROLE, (int)(fetcher->options.max_seconds + GRACE_SECONDS) * 1000);
	bool was_failing = false;

	for (Entry *entry; (entry = queue_pop(fetcher->wanted));) {
		if (is_stopping(fetcher))
			continue;
		uint64_t bytes = 0;
		int result = download(fetcher, worker, entry->build_id, &bytes);
		bool is_failing = result < 0 && result != -ENOENT;
		if (is_failing && !was_failing && !is_stopping(fetcher))
			fetcher->options.warn(entry->build_id, describe(-result));
		was_failing = is_failing;
		settle(fetcher, entry, result, bytes);
	}
	return NULL;
}

Fetcher *fetcher_new(FetcherOptions options)
{
	Fetcher *fetcher = g_new0(Fetcher, 1);

	fetcher->options = options;
	// Without the pipe, stopping waits for the download's time limit.
	if (pipe2(fetcher->cancel, O_CLOEXEC))
		fetcher->cancel[0] = fetcher->cancel[1] = -1;
	g_mutex_init(&fetcher->lock);
	fetcher->entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free);
	fetcher->wanted = queue_new(MAX_ENTRIES); // So it never makes its caller wait.
	fetcher->thread = g_thread_new("dwell-fetch", run, fetcher);
	return fetcher;
}

void fetcher_free(Fetcher *fetcher)
{
	g_mutex_lock(&fetcher->lock);
	fetcher->is_stopping = true;
	g_mutex_unlock(&fetcher->lock);
	fd_clear(&fetcher->cancel[1]);
	queue_close(fetcher->wanted);
	g_thread_join(fetcher->thread);

	fd_clear(&fetcher->cancel[0]);
	queue_free(fetcher->wanted);
	g_queue_clear(&fetcher->files);
	g_hash_table_unref(fetcher->entries);
	g_mutex_clear(&fetcher->lock);
	g_free(fetcher);
}

static gboolean is_due(void *build_id, void *item, void *unused)
{
	const Entry *entry = item;
	return entry->fd < 0 && monotonic_ns() >= entry->retry_ns;
}

static void ask_for(Fetcher *fetcher, const char *build_id)
{
	if (g_hash_table_size(fetcher->entries) >= MAX_ENTRIES &&
	    !g_hash_table_foreach_remove(fetcher->entries, is_due, NULL))
		return;
	Entry fresh = { .build_id = g_strdup(build_id), .fd = -1, .retry_ns = PENDING };
	Entry *entry = g_memdup2(&fresh, sizeof(fresh));

	g_hash_table_replace(fetcher->entries, entry->build_id, entry);
	queue_push(fetcher->wanted, entry, 1);
}

int fetcher_open(Fetcher *fetcher, const char *build_id)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->lock);
	Entry *entry = g_hash_table_lookup(fetcher->entries, build_id);

	if (entry && entry->fd >= 0) {
		g_queue_remove(&fetcher->files, entry);
		g_queue_push_tail(&fetcher->files, entry);
		return fcntl(entry->fd, F_DUPFD_CLOEXEC, 0);
	}
	if (!entry || is_due(NULL, entry, NULL))
		ask_for(fetcher, build_id);
	return -1;
}
