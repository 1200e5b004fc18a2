#include "http/service.h"

#include "base/text.h"

#include <poll.h>

#define MAX_PLACES_EACH 32
#define MAX_COMPUTING 2
#define STALLED_NS MINUTE
#define PATIENCE_NS (200 * MILLISECOND)
// Each cut stores a row for every thread on the host, and counting slows every syscall on it.
// Users without full rights get less of both.
#define OTHERS_CUT_GAP_NS SECOND
#define OTHERS_COUNTING_SECONDS 60

bool service_is_healthy(const Service *service)
{
	return !service->capture ||
	       monotonic_ns() - capture_status(service->capture).stored_ns < STALLED_NS;
}

void service_count_request(Service *service, int change)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->lock);
	service->requests += change;
}

// With the lock held.
static bool await_change(Service *service, int client_fd, GError **err)
{
	if (!service_has_client(service, client_fd, err))
		return false;
	g_cond_wait_until(&service->changed, &service->lock,
			  (monotonic_ns() + PATIENCE_NS) / MICROSECOND);
	return true;
}

bool service_take_place(Service *service, const Peer *peer, int client_fd, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->lock);

	while (idmap_get(service->places, peer->id) >= MAX_PLACES_EACH)
		if (!await_change(service, client_fd, err))
			return false;
	idmap_add(service->places, peer->id, 1);
	return true;
}

void service_free_place(Service *service, const Peer *peer)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->lock);

	idmap_add(service->places, peer->id, (uint64_t)-1);
	if (!idmap_get(service->places, peer->id))
		g_hash_table_remove(service->places, ID(peer->id));
	g_cond_broadcast(&service->changed);
}

// Looks at least once, even if the time has passed.
static bool sleep_until(const Service *service, int64_t time_ns, int client_fd, GError **err)
{
	struct pollfd ends[] = { { service->stop_fd, POLLIN, 0 }, { client_fd, POLLRDHUP, 0 } };

	do {
		int64_t left_ms = (time_ns - monotonic_ns() + MILLISECOND - 1) / MILLISECOND;
		if (poll(ends, G_N_ELEMENTS(ends), (int)MAX(left_ms, 0)) > 0)
			return fail(
				err, ERROR_UNAVAILABLE,
				ends[0].revents ?
					"the daemon is stopping; ask again when it is back" :
					"the client closed its side of the connection; keep it open");
	} while (monotonic_ns() < time_ns);
	return true;
}

static bool cut(Service *service, const Query *query, int client_fd, int64_t *time_ns, GError **err)
{
	if (query->viewer != EVERYONE) {
		g_mutex_lock(&service->lock);
		int64_t now_ns = monotonic_ns();
		if (service->others_cut_ns < now_ns) // Otherwise join those who wait already.
			service->others_cut_ns = MAX(now_ns,
						     service->others_cut_ns + OTHERS_CUT_GAP_NS);
		int64_t due_ns = service->others_cut_ns;
		g_mutex_unlock(&service->lock);
		if (!sleep_until(service, due_ns, client_fd, err))
			return false;
	}
	return capture_cut(service->capture, time_ns, err);
}

// All requests read the one capture that runs anyway; they only mark their edges in it.
static bool next_seconds(Service *service, const Query *query, int client_fd, Span *window,
			 GError **err)
{
	Capture *capture = service->capture;
	bool count_syscalls = query->count_syscalls;

	if (count_syscalls && query->viewer != EVERYONE &&
	    query->seconds_ns > OTHERS_COUNTING_SECONDS * SECOND)
		return fail(
			err, ERROR_DENIED,
			"counting syscalls slows the whole host; ask for at most %d seconds, or join the group " FULL_ACCESS_GROUP,
			OTHERS_COUNTING_SECONDS);
	if (count_syscalls)
		capture_count_syscalls(capture, true);
	bool good = cut(service, query, client_fd, &window->start_ns, err) &&
		    sleep_until(service, window->start_ns + query->seconds_ns, client_fd, err);
	if (count_syscalls)
		capture_count_syscalls(capture, false);
	if (!good || !cut(service, query, client_fd, &window->end_ns, err) ||
	    !capture_await(capture, window->end_ns, err))
		return false;
	*window = (Span){ store_unix_ns(service->sink->store, window->start_ns),
			  store_unix_ns(service->sink->store, window->end_ns) };
	return true;
}

// Waits that are still going on are stored with a later chunk than their start. The panels of a
// dashboard ask for one window, one after the other, and can share a cut.
static bool needs_cut(Service *service, const Query *query)
{
	enum { SETTLED_SECONDS = 30, FRESH_SECONDS = 2 };
	int64_t stored_ns = store_unix_ns(service->sink->store,
					  capture_status(service->capture).stored_ns);

	if (query->until_ns < 0 || query->until_ns > stored_ns)
		return true;
	return query->until_ns > query->now_ns - SETTLED_SECONDS * SECOND &&
	       stored_ns < query->now_ns - FRESH_SECONDS * SECOND;
}

// Received data lies in the future if the sender's clock was ahead, or ours is behind. Those who
// name such a time get it.
static bool is_stored_ahead(const Service *service, const Query *query, int64_t *end_ns)
{
	Span all;

	if (MAX(query->since_ns, query->until_ns) < query->now_ns ||
	    !store_span(service->sink->store, &all, NULL) ||
	    all.end_ns <= MAX(clock_ns(CLOCK_REALTIME), query->since_ns))
		return false;
	*end_ns = all.end_ns;
	return true;
}

static bool past_window(Service *service, const Query *query, int client_fd, Span *window,
			GError **err)
{
	int64_t now_ns = query->now_ns, ahead_ns = 0;

	if (!is_stored_ahead(service, query, &ahead_ns) && query->since_ns >= now_ns)
		return fail(err, ERROR_USAGE,
			    "since (%s) is in the future; to look ahead, use seconds",
			    text_instant(query->since_ns).s);
	if (service->capture && needs_cut(service, query)) {
		if (!cut(service, query, client_fd, &now_ns, err) ||
		    !capture_await(service->capture, now_ns, err))
			return false;
		now_ns = store_unix_ns(service->sink->store, now_ns);
	}
	now_ns = MAX(now_ns, ahead_ns);
	window->end_ns = query->until_ns < 0 ? now_ns : MIN(query->until_ns, now_ns);
	window->start_ns =
		query->since_ns < 0 ?
			MAX(window->end_ns - query_default_length(query, DEFAULT_WINDOW_NS), 0) :
			MIN(query->since_ns, window->end_ns);
	return true;
}

bool service_window(Service *service, const Query *query, int client_fd, Span *window, GError **err)
{
	if (query->seconds_ns && !service->capture)
		return fail(
			err, ERROR_USAGE,
			"this daemon captures nothing itself; use since and until, not seconds");
	return query->seconds_ns ? next_seconds(service, query, client_fd, window, err) :
				   past_window(service, query, client_fd, window, err);
}

bool service_has_client(const Service *service, int client_fd, GError **err)
{
	return sleep_until(service, 0, client_fd, err);
}

// One turn is always left for those with full rights.
bool service_begin_computing(Service *service, const Peer *peer, int client_fd, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->lock);

	while (service->computing >= MAX_COMPUTING ||
	       (!peer->sees_all && service->others_computing))
		if (!await_change(service, client_fd, err))
			return false;
	service->computing++;
	service->others_computing += !peer->sees_all;
	return true;
}

void service_end_computing(Service *service, const Peer *peer)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->lock);

	service->computing--;
	service->others_computing -= !peer->sees_all;
	g_cond_broadcast(&service->changed);
}
