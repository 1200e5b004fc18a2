#include "http/request.h"

#include "base/clock.h"
#include "base/fd.h"

#include <poll.h>
#include <sys/eventfd.h>

#define MAX_PLACES_EACH 32
#define MAX_COMPUTING 2
#define PATIENCE_NS (200 * MILLISECOND)

void turns_init(Turns *turns)
{
	*turns = (Turns){ eventfd(0, EFD_CLOEXEC), .places = idmap_new(NULL) };
	g_mutex_init(&turns->lock);
	g_cond_init(&turns->changed);
}

void turns_clear(Turns *turns)
{
	fd_clear(&turns->stop_fd);
	g_hash_table_unref(turns->places);
	g_cond_clear(&turns->changed);
	g_mutex_clear(&turns->lock);
}

int turns_count_requests(Turns *turns, int change)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turns->lock);
	return turns->requests += change;
}

bool request_sleep_until(const Request *request, int64_t time_ns, GError **err)
{
	struct pollfd ends[] = { { request->turns->stop_fd, POLLIN, 0 },
				 { request->client_fd, POLLRDHUP, 0 } };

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

// With the lock held.
static bool await_change(const Request *request, GError **err)
{
	if (!request_sleep_until(request, 0, err))
		return false;
	g_cond_wait_until(&request->turns->changed, &request->turns->lock,
			  (monotonic_ns() + PATIENCE_NS) / MICROSECOND);
	return true;
}

bool request_take_place(Request *request, GError **err)
{
	if (request->has_place)
		return true;
	Turns *turns = request->turns;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turns->lock);

	while (idmap_get(turns->places, request->peer.id) >= MAX_PLACES_EACH)
		if (!await_change(request, err))
			return false;
	idmap_add(turns->places, request->peer.id, 1);
	return request->has_place = true;
}

void request_free_place(Request *request)
{
	if (!request->has_place)
		return;
	Turns *turns = request->turns;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turns->lock);

	request->has_place = false;
	idmap_add(turns->places, request->peer.id, (uint64_t)-1);
	if (!idmap_get(turns->places, request->peer.id))
		g_hash_table_remove(turns->places, ID(request->peer.id));
	g_cond_broadcast(&turns->changed);
}

// One turn is always left for those with full rights.
bool request_begin_computing(Request *request, GError **err)
{
	if (request->is_computing || !request_take_place(request, err))
		return request->is_computing;
	Turns *turns = request->turns;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turns->lock);

	while (turns->computing >= MAX_COMPUTING ||
	       (!request->peer.sees_all && turns->others_computing))
		if (!await_change(request, err))
			return false;
	turns->computing++;
	turns->others_computing += !request->peer.sees_all;
	return request->is_computing = true;
}

void request_end_computing(Request *request)
{
	if (!request->is_computing)
		return;
	Turns *turns = request->turns;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turns->lock);

	request->is_computing = false;
	turns->computing--;
	turns->others_computing -= !request->peer.sees_all;
	g_cond_broadcast(&turns->changed);
}
