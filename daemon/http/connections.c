#include "http/connections.h"

#include "base/clock.h"
#include "base/intern.h"
#include "http/peer.h"

#define GRACE_NS (15 * SECOND)
#define REFUSAL_NS (2 * SECOND)
#define SLOWEST_BYTES_A_SECOND 65536
#define LONGEST_NS (5 * MINUTE)
// Beyond the limit, so that root can still look at a daemon that is crowded.
#define KEPT_FOR_ROOT 16

struct Connections {
	GMutex lock;
	GCond changed;
	GHashTable *open;
	GThread *reaper;
	bool is_stopping;
};

struct Connection {
	Connections *all;
	int socket;
	uint64_t source;
	int64_t deadline_ns; // 0 for none
	const char *refusal; // NULL if it was admitted
	bool is_direct;
};

static void close_if_late(void *item, void *unused, void *context)
{
	Connection *connection = item;

	if (!connection->deadline_ns || connection->deadline_ns > monotonic_ns())
		return;
	// Without lingering, or the kernel would hold the unsent bytes for the slow client.
	setsockopt(connection->socket, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
		   sizeof(struct linger));
	shutdown(connection->socket, SHUT_RDWR);
	connection->deadline_ns = 0;
}

static void *reap(void *context)
{
	Connections *all = context;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);

	while (!all->is_stopping) {
		g_hash_table_foreach(all->open, close_if_late, NULL);
		if (g_hash_table_size(all->open))
			g_cond_wait_until(&all->changed, &all->lock,
					  (monotonic_ns() + SECOND) / MICROSECOND);
		else
			g_cond_wait(&all->changed, &all->lock);
	}
	return NULL;
}

Connections *connections_new(void)
{
	Connections *all = g_new0(Connections, 1);

	g_mutex_init(&all->lock);
	g_cond_init(&all->changed);
	all->open = idmap_new(g_free);
	all->reaper = g_thread_new("dwell-deadlines", reap, all);
	return all;
}

void connections_free(Connections *all)
{
	g_mutex_lock(&all->lock);
	all->is_stopping = true;
	g_cond_signal(&all->changed);
	g_mutex_unlock(&all->lock);
	g_thread_join(all->reaper);
	g_hash_table_unref(all->open);
	g_cond_clear(&all->changed);
	g_mutex_clear(&all->lock);
	g_free(all);
}

static const char *find_refusal(const Connections *all, uint64_t source)
{
	int total = 0, same = 0;
	GHashTableIter iter;
	void *item;

	g_hash_table_iter_init(&iter, all->open);
	while (g_hash_table_iter_next(&iter, &item, NULL)) {
		const Connection *other = item;
		total += !other->refusal;
		same += !other->refusal && other->source == source;
	}
	if (same >= MAX_CONNECTIONS_EACH)
		return "you have " G_STRINGIFY(
			MAX_CONNECTIONS_EACH) " connections open; close some";
	if (total >= MAX_CONNECTIONS + (source ? 0 : KEPT_FOR_ROOT))
		return "the daemon has " G_STRINGIFY(
			MAX_CONNECTIONS) " connections open; try again shortly";
	return NULL;
}

Connection *connections_add(Connections *all, int socket)
{
	Connection *connection = g_new(Connection, 1);
	uint64_t source = peer_source(socket);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);
	const char *refusal = find_refusal(all, source);

	*connection = (Connection){ all, socket, source,
				    monotonic_ns() + (refusal ? REFUSAL_NS : GRACE_NS), refusal };
	g_hash_table_add(all->open, connection);
	if (g_hash_table_size(all->open) == 1)
		g_cond_signal(&all->changed);
	return connection;
}

void connections_remove(Connection *connection)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connection->all->lock);
	g_hash_table_remove(connection->all->open, connection);
}

bool connection_check(const Connection *connection, GError **err)
{
	return !connection->refusal || fail(err, ERROR_UNAVAILABLE, "%s", connection->refusal);
}

bool *connection_is_direct(Connection *connection)
{
	return &connection->is_direct;
}

static void set_deadline(Connection *connection, int64_t deadline_ns)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connection->all->lock);

	if (!connection->refusal)
		connection->deadline_ns = deadline_ns;
}

void connection_expect(Connection *connection, size_t bytes)
{
	int64_t seconds = (int64_t)MIN(bytes / SLOWEST_BYTES_A_SECOND, LONGEST_NS / SECOND);
	set_deadline(connection, monotonic_ns() + GRACE_NS + seconds * SECOND);
}

void connection_hold(Connection *connection)
{
	set_deadline(connection, 0);
}
