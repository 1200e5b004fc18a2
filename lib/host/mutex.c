#include "host/mutex.h"

#include "host/files.h"
#include "host/remote.h"

#include <linux/futex.h>
#include <string.h>

#define MAX_STATUS_BYTES (1 << 20)
#define MAX_THREADS 4096
#define KIND_BITS 0x3ff
#define ROBUST_OR_INHERITING 0x30
#define CONTENDED 2

// The start of glibc's pthread_mutex_t.
typedef struct {
	uint32_t lock, count, owner, users, kind;
} Mutex;

// Other locks use the same futex calls, so everything has to fit.
static uint32_t read_owner(uint32_t tid, uint64_t address)
{
	Mutex mutex;

	remote_choose(tid);
	if (!remote_read(&mutex, sizeof(mutex), address) || !mutex.users || mutex.kind & ~KIND_BITS)
		return 0;
	bool is_held = mutex.kind & ROBUST_OR_INHERITING ?
			       (mutex.lock & FUTEX_TID_MASK) == mutex.owner :
			       mutex.lock == CONTENDED;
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

uint32_t mutex_owner(uint32_t tid, uint64_t address)
{
	uint32_t owner = read_owner(tid, address);
	if (!owner)
		return 0;

	g_autofree char *path = g_strdup_printf("/proc/%u/task", tid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
	bool is_nested = inner_tid(tid) != tid;
	const char *name;
	for (int left = MAX_THREADS; threads && left && (name = g_dir_read_name(threads)); left--) {
		uint32_t other = g_ascii_strtoull(name, NULL, 10);
		if ((is_nested ? inner_tid(other) : other) == owner)
			return other;
	}
	return 0;
}
