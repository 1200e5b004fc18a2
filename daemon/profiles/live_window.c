#include "profiles/live_window.h"

#include "base/text.h"

#define DEFAULT_WINDOW_NS (5 * MINUTE)
#define INCIDENTS_WINDOW_NS (24 * HOUR)
// Each cut stores a row for every thread on the host, and counting slows every syscall on it.
// Users without full rights get less of both.
#define OTHERS_CUT_GAP_NS SECOND
#define OTHERS_COUNTING_SECONDS 60

static bool cut(const ProfileRequest *asked, const Query *query, int64_t *time_ns, GError **err)
{
	ServedProfiles *served = asked->served;

	if (query->viewer != EVERYONE) {
		g_mutex_lock(&served->lock);
		int64_t now_ns = monotonic_ns();
		if (served->others_cut_ns < now_ns) // Otherwise join those who wait already.
			served->others_cut_ns = MAX(now_ns,
						    served->others_cut_ns + OTHERS_CUT_GAP_NS);
		int64_t due_ns = served->others_cut_ns;
		g_mutex_unlock(&served->lock);
		if (!request_sleep_until(asked->request, due_ns, err))
			return false;
	}
	return capture_cut(served->capture, time_ns, err);
}

// All requests read the one capture that runs anyway; they only mark their edges in it.
static bool next_seconds(const ProfileRequest *asked, const Query *query, Span *window,
			 GError **err)
{
	ServedProfiles *served = asked->served;
	Capture *capture = served->capture;
	bool count_syscalls = query->count_syscalls;

	if (count_syscalls && query->viewer != EVERYONE &&
	    query->seconds_ns > OTHERS_COUNTING_SECONDS * SECOND)
		return fail(
			err, ERROR_DENIED,
			"counting syscalls slows the whole host; ask for at most %d seconds, or join the group " FULL_ACCESS_GROUP,
			OTHERS_COUNTING_SECONDS);
	if (count_syscalls)
		capture_count_syscalls(capture, true);
	bool good = cut(asked, query, &window->start_ns, err) &&
		    request_sleep_until(asked->request, window->start_ns + query->seconds_ns, err);
	if (count_syscalls)
		capture_count_syscalls(capture, false);
	if (!good || !cut(asked, query, &window->end_ns, err) ||
	    !capture_await(capture, window->end_ns, err))
		return false;
	*window = (Span){ store_unix_ns(served->store, window->start_ns),
			  store_unix_ns(served->store, window->end_ns) };
	return true;
}

// Waits that are still going on are stored with a later chunk than their start. The panels of a
// dashboard ask for one window, one after the other, and can share a cut.
static bool needs_cut(const ServedProfiles *served, const Query *query)
{
	enum { SETTLED_SECONDS = 30, FRESH_SECONDS = 2 };
	int64_t stored_ns = store_unix_ns(served->store, capture_status(served->capture).stored_ns);

	if (query->until_ns < 0 || query->until_ns > stored_ns)
		return true;
	return query->until_ns > query->now_ns - SETTLED_SECONDS * SECOND &&
	       stored_ns < query->now_ns - FRESH_SECONDS * SECOND;
}

// Received data lies in the future if the sender's clock was ahead, or ours is behind. Those who
// name such a time get it.
static bool is_stored_ahead(const ServedProfiles *served, const Query *query, int64_t *end_ns)
{
	Span all;

	if (MAX(query->since_ns, query->until_ns) < query->now_ns ||
	    !store_span(served->store, &all, NULL) ||
	    all.end_ns <= MAX(clock_ns(CLOCK_REALTIME), query->since_ns))
		return false;
	*end_ns = all.end_ns;
	return true;
}

static bool past_window(const ProfileRequest *asked, const Query *query, Span *window, GError **err)
{
	ServedProfiles *served = asked->served;
	int64_t now_ns = query->now_ns, ahead_ns = 0;
	int64_t usual_ns = query->command == FOR_INCIDENTS ? INCIDENTS_WINDOW_NS :
							     DEFAULT_WINDOW_NS;

	if (!is_stored_ahead(served, query, &ahead_ns) && query->since_ns >= now_ns)
		return fail(err, ERROR_USAGE,
			    "since (%s) is in the future; to look ahead, use seconds",
			    text_instant(query->since_ns).s);
	if (served->capture && needs_cut(served, query)) {
		if (!cut(asked, query, &now_ns, err) ||
		    !capture_await(served->capture, now_ns, err))
			return false;
		now_ns = store_unix_ns(served->store, now_ns);
	}
	now_ns = MAX(now_ns, ahead_ns);
	window->end_ns = query->until_ns < 0 ? now_ns : MIN(query->until_ns, now_ns);
	window->start_ns = query->since_ns < 0 ?
				   MAX(window->end_ns - query_default_length(query, usual_ns), 0) :
				   MIN(query->since_ns, window->end_ns);
	return true;
}

bool live_window_await(const ProfileRequest *asked, const Query *query, Span *window, GError **err)
{
	ServedProfiles *served = asked->served;

	if (query->seconds_ns && !served->capture)
		return fail(
			err, ERROR_USAGE,
			"this daemon captures nothing itself; use since and until, not seconds");
	return query->seconds_ns ? next_seconds(asked, query, window, err) :
				   past_window(asked, query, window, err);
}
