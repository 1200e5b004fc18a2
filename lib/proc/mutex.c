#include "proc/mutex.h"

#include "base/intern.h"
#include "proc/files.h"
#include "proc/remote.h"

#include <linux/futex.h>
#include <string.h>
#include <unistd.h>

#define MAX_STATUS_BYTES (1 << 20)
#define MAX_THREADS 4096
#define KIND_BITS 0x3ff
#define ROBUST_OR_INHERITING 0x30
#define BETWEEN_PROCESSES 0x80
#define CONTENDED 2

// The start of glibc's pthread_mutex_t.
typedef struct {
	uint32_t lock, count, owner, users, kind;
} Mutex;

// Other locks use the same futex calls, so everything has to fit.
static uint32_t read_owner(uint32_t tid, uint64_t address, bool *is_shared)
{
	Mutex mutex;

	remote_choose(tid);
	if (!remote_read(&mutex, sizeof(mutex), address) || !mutex.users || mutex.kind & ~KIND_BITS)
		return 0;
	bool is_held = mutex.kind & ROBUST_OR_INHERITING ?
			       (mutex.lock & FUTEX_TID_MASK) == mutex.owner :
			       mutex.lock == CONTENDED;
	*is_shared = mutex.kind & BETWEEN_PROCESSES;
	return is_held ? mutex.owner : 0;
}

// As the thread itself knows it, in its own pid namespace.
static uint32_t inner_tid(uint32_t tid)
{
	g_autoptr(GString) status = read_proc(tid, "status", MAX_STATUS_BYTES);
	char *line = status ? strstr(status->str, "\nNSpid:") : NULL;

	if (!line)
		return status ? tid : 0;
	line[1 + strcspn(line + 1, "\n")] = '\0';
	return g_ascii_strtoull(strrchr(line, '\t') ?: "", NULL, 10);
}

static bool are_siblings(uint32_t tid, uint32_t other)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task/%u", tid, other);
	return !access(path, F_OK);
}

// Replaces the contents of outer_tids with those of tid's process.
static void list_threads(uint32_t tid, GHashTable *outer_tids)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task", tid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
	const char *name;

	g_hash_table_remove_all(outer_tids);
	for (int left = MAX_THREADS; threads && left && (name = g_dir_read_name(threads)); left--) {
		uint32_t other = g_ascii_strtoull(name, NULL, 10);
		g_hash_table_insert(outer_tids, ID(inner_tid(other)), ID(other));
	}
}

// A sweep asks about one process's mutexes in a row, so its threads are listed once for all.
uint32_t outer_tid(uint32_t tid, uint32_t inner)
{
	static GHashTable *outer_tids;

	outer_tids = outer_tids ?: idmap_new(NULL);
	uint32_t last = idmap_get(outer_tids, inner);
	if (!last || !are_siblings(tid, last) || inner_tid(last) != inner)
		list_threads(tid, outer_tids);
	return idmap_get(outer_tids, inner);
}

uint32_t mutex_owner(uint32_t tid, uint64_t address)
{
	bool is_shared = false;
	uint32_t owner = read_owner(tid, address, &is_shared);

	if (owner && inner_tid(tid) != tid)
		return outer_tid(tid, owner);
	return owner && (is_shared || are_siblings(tid, owner)) ? owner : 0;
}
