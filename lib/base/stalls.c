#include "base/stalls.h"

#include "base/clock.h"
#include "base/intern.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

// A disk that stumbles once costs little, and a dead server leaves few workers stuck on it.
#define FIRST_NS (5 * SECOND)
#define LONGEST_NS (60 * MINUTE)

typedef struct {
	int64_t until_ns, length_ns;
} Stall;

// The kernel reuses device numbers, which bounds this table and that of close_later().
struct Stalls {
	GHashTable *devices; // ID(device) to Stall
};

Stalls *stalls_new(void)
{
	Stalls stalls = { idmap_new(g_free) };
	return g_memdup2(&stalls, sizeof(stalls));
}

void stalls_free(Stalls *stalls)
{
	g_hash_table_unref(stalls->devices);
	g_free(stalls);
}

void stalls_add(Stalls *stalls, uint64_t device)
{
	const Stall *last = g_hash_table_lookup(stalls->devices, ID(device));
	int64_t now_ns = monotonic_ns();
	bool is_relapse = last && now_ns - last->until_ns < MAX(last->length_ns, MINUTE);
	int64_t length_ns = is_relapse ? MIN(2 * last->length_ns, LONGEST_NS) : FIRST_NS;
	Stall stall = { now_ns + length_ns, length_ns };

	g_hash_table_insert(stalls->devices, ID(device), g_memdup2(&stall, sizeof(stall)));
}

int64_t stalls_until(const Stalls *stalls, uint64_t device)
{
	const Stall *stall = g_hash_table_lookup(stalls->devices, ID(device));
	return stall && monotonic_ns() < stall->until_ns ? stall->until_ns : 0;
}

// A pool takes no NULL, so descriptors travel as one more.
static void close_now(void *item, void *unused)
{
	close(GPOINTER_TO_INT(item) - 1);
}

void close_later(int *fd)
{
	static GMutex lock;
	static GHashTable *pools; // ID(device) to GThreadPool
	struct statx status = {};

	if (*fd < 0)
		return;
	statx(*fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status);
	void *device = ID((uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor);

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	pools = pools ?: idmap_new(NULL);
	if (!g_hash_table_contains(pools, device))
		g_hash_table_insert(pools, device,
				    g_thread_pool_new(close_now, NULL, 1, FALSE, NULL));
	g_thread_pool_push(g_hash_table_lookup(pools, device), GINT_TO_POINTER(*fd + 1), NULL);
	*fd = -1;
}
