#include "http/relay_check.h"

#include "base/clock.h"
#include "base/intern.h"
#include "http/connections.h"
#include "http/relay.h"

#define PATIENCE_NS MINUTE

// Shared by the request and the pool, since the request may give up first.
typedef struct {
	LocalClient client;
	const char *evidence;
	GAsyncQueue *done;
} Check;

static void check_clear(void *check)
{
	g_async_queue_unref(((Check *)check)->done);
}

static void run_check(void *item, void *unused)
{
	Check *check = item;

	check->evidence = relay_evidence(&check->client);
	g_async_queue_push(check->done, check);
	g_atomic_rc_box_release_full(check, check_clear);
}

// One thread at a time for each user. The pools are never freed, as that would wait for them.
static GThreadPool *pool_of(uint32_t uid)
{
	static GMutex lock;
	static GHashTable *pools;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	pools = pools ?: idmap_new(NULL);
	if (!g_hash_table_contains(pools, ID(uid)))
		g_hash_table_insert(pools, ID(uid),
				    g_thread_pool_new(run_check, NULL, 1, FALSE, NULL));
	return g_hash_table_lookup(pools, ID(uid));
}

bool relay_check(const LocalClient *client, const char **evidence, GError **err)
{
	GThreadPool *pool = pool_of(client->uid);
	Check *check = g_atomic_rc_box_new0(Check);
	bool is_done = false;

	*check = (Check){ *client, .done = g_async_queue_new() };
	if (g_thread_pool_unprocessed(pool) < MAX_CONNECTIONS_EACH) {
		g_thread_pool_push(pool, g_atomic_rc_box_acquire(check), NULL);
		is_done = g_async_queue_timeout_pop(check->done, PATIENCE_NS / MICROSECOND);
	}
	*evidence = is_done ? check->evidence : NULL;
	g_atomic_rc_box_release_full(check, check_clear);
	return is_done ||
	       fail(err, ERROR_UNAVAILABLE,
		    "one of your processes does not let dwell see who is asking; try again, or send a token");
}
