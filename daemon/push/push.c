// The thread, and which window of history goes next.
#include "push/pusher.h"

#include "base/fd.h"
#include "common/log.h"
#include "proc/host.h"
#include "push/settings.h"
#include "report/report.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

// A wait is stored when it ends, or at the first sweep after its threshold of at most 16 s. So a
// window is complete only when history reaches this far beyond it.
#define SETTLE_NS (20 * SECOND)
#define IDLE_NS SECOND
#define AFTER_STEP_NS (30 * SECOND)
#define REPEAT_WARNING_NS (10 * MINUTE)

bool pusher_rest(const Pusher *pusher, int64_t until_ns)
{
	struct pollfd stop = { pusher->stop_fd, POLLIN, 0 };

	do {
		int64_t left_ns = MAX(until_ns - monotonic_ns(), 0);
		if (poll(&stop, 1, (int)((left_ns + MILLISECOND - 1) / MILLISECOND)) > 0)
			return false;
	} while (monotonic_ns() < until_ns);
	return true;
}

void pusher_warn(Pusher *pusher, const char *kind, const char *problem, const char *detail)
{
	int64_t last_ns = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(pusher->warned, kind));

	if (!last_ns || monotonic_ns() - last_ns > REPEAT_WARNING_NS) {
		g_hash_table_insert(pusher->warned, (void *)kind, ID(monotonic_ns()));
		say("warning: %s: %s%s%.600s", kind, problem, *detail ? "; it said: " : "", detail);
	}
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pusher->lock);
	g_free(pusher->problem);
	pusher->problem = g_strdup_printf("%s: %s", kind, problem);
}

void pusher_count(Pusher *pusher, PushCounts more)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pusher->lock);
	PushCounts *counts = &pusher->counts;

	counts->until_ns = pusher->cursor.next.unix_ns;
	counts->sent += more.sent;
	counts->refused += more.refused;
	counts->unconfirmed += more.unconfirmed;
	counts->failed_requests += more.failed_requests;
	counts->skipped_ns += more.skipped_ns;
	counts->is_failing = pusher->backoff_ns;
}

static void move_to(Pusher *pusher, Bookmark next, int64_t length_ns, int64_t skipped_ns)
{
	g_autoptr(GError) error = NULL;

	pusher->cursor.next = next;
	pusher->cursor.length_ns = length_ns;
	g_hash_table_remove_all(pusher->cursor.done);
	services_forget(pusher->cursor.services, monotonic_ns() - pusher->target->active_ns);
	if (!cursor_write(&pusher->cursor, &error))
		pusher_warn(pusher, CANNOT_NOTE, error->message, "");
	pusher_count(pusher, (PushCounts){ .skipped_ns = skipped_ns });
}

static int64_t window_start(int64_t unix_ns)
{
	return unix_ns - unix_ns % WINDOW_NS;
}

// The window from there ends on one of Grafana's steps, and has room for the dates of its parts.
static bool jump_to(Pusher *pusher, int64_t unix_ns, int64_t skipped_ns, GError **err)
{
	Bookmark next;

	if (!bookmark_place(pusher->store, unix_ns, &next, err))
		return false;
	move_to(pusher, next, window_start(unix_ns + SECOND) + WINDOW_NS - unix_ns, skipped_ns);
	return true;
}

// Gaps lose nothing, but what history has dropped already may all have been data.
static bool skip_to(Pusher *pusher, int64_t unix_ns, Span history, const char *why, GError **err)
{
	Span skipped = { pusher->cursor.next.unix_ns, unix_ns };
	int64_t ns;

	if (!store_own_ns(pusher->store, skipped, &ns, err))
		return false;
	ns += span_length(span_clip(skipped, (Span){ 0, history.start_ns }));
	g_autofree char *problem = g_strdup_printf("%s from %s on, because %s", text_duration(ns).s,
						   text_instant(skipped.start_ns).s, why);
	if (ns)
		pusher_warn(pusher, "not pushed", problem, "");
	return jump_to(pusher, unix_ns, ns, err);
}

// Nothing is given up on the word of this host's clock alone, which may be ahead for a while.
static bool skip_too_old(Pusher *pusher, Span history, int64_t now_ns, GError **err)
{
	if (pusher->cursor.next.unix_ns >= window_start(now_ns - pusher->target->max_age_ns))
		return true;
	if (!pusher->server_boot_ns && !pusher_ask_for_date(pusher, err))
		return false;
	int64_t ahead_ns = MAX(pusher->boot_ns - pusher->server_boot_ns, 0);
	int64_t oldest_ns = window_start(now_ns - ahead_ns - pusher->target->max_age_ns);

	return pusher->cursor.next.unix_ns >= oldest_ns ||
	       skip_to(pusher, oldest_ns, history, pusher->target->max_age_reason, err);
}

// To the very start of what follows, so that the cursor moves with that if it is dated anew.
static bool skip_gap(Pusher *pusher, GError **err)
{
	int64_t from_ns = pusher->cursor.next.unix_ns, data_ns;

	if (!store_own_next(pusher->store, from_ns, &data_ns, err) ||
	    !bookmark_follow(pusher->store, &pusher->cursor.next, err))
		return false;
	// If history was dated anew meanwhile, what looks like a gap is the step of the clock.
	return pusher->cursor.next.unix_ns != from_ns ||
	       data_ns < from_ns + pusher->cursor.length_ns || jump_to(pusher, data_ns, 0, err);
}

// Brings the cursor to the first window that can still be sent.
static bool find_start(Pusher *pusher, Span history, int64_t now_ns, GError **err)
{
	const Bookmark *next = &pusher->cursor.next;

	if (!next->unix_ns)
		return jump_to(
			pusher,
			window_start(MAX(history.start_ns, now_ns - pusher->target->max_age_ns)), 0,
			err);
	if (next->unix_ns > now_ns + MINUTE) {
		pusher_warn(pusher, "the clock has gone back", "pushing goes on from now", "");
		return jump_to(pusher, window_start(now_ns), 0, err);
	}
	if (!skip_too_old(pusher, history, now_ns, err))
		return false;
	if (next->unix_ns + WINDOW_NS <= history.start_ns)
		return skip_to(pusher, window_start(history.start_ns), history,
			       "history no longer has it; raise --history-mb", err);
	return skip_gap(pusher, err);
}

// The ids hold the window's place in history, which a step of the clock does not change.
static GPtrArray *make_uploads(Pusher *pusher, Profile *profile)
{
	const Bookmark *next = &pusher->cursor.next;
	g_autofree char *seed = g_strdup_printf("%" PRId64 " %" PRId64, next->stream,
						next->unix_ns - next->clock_ns);

	return uploads_make(profile,
			    &(UploadPlan){ &pusher->target->format, pusher->metrics, pusher->labels,
					   seed, pusher->cursor.services, monotonic_ns() });
}

// The store passes over damage, and leaves a gap and a note. Returns how much that took.
static int64_t report_unread(Pusher *pusher, const Profile *profile)
{
	int64_t read_ns = span_length(profile->window) - spans_length(profile->gaps), stored_ns;

	for (guint i = 0; i < profile->notes->len; i++) {
		const char *note = profile->notes->pdata[i];
		if (!strstr(note, "damaged") ||
		    !store_own_ns(pusher->store, profile->window, &stored_ns, NULL) ||
		    stored_ns <= read_ns)
			continue;
		pusher_warn(pusher, "not pushed", note, "");
		return stored_ns - read_ns;
	}
	return 0;
}

static bool push_window(Pusher *pusher, Span window, GError **err)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) profile = store_load_own(pusher->store, window, host_name(), &error);
	Bookmark after;

	if (!profile && error_code(error) == ERROR_UNAVAILABLE)
		return g_propagate_error(err, g_steal_pointer(&error)), false;
	if (!profile) // One window that cannot be read must not hold up all that follows.
		return skip_to(pusher, window.end_ns, (Span){}, error->message, err);
	g_autoptr(GPtrArray) uploads = make_uploads(pusher, profile);
	int64_t unread_ns = report_unread(pusher, profile);

	g_clear_pointer(&profile, profile_free);
	if (!bookmark_place(pusher->store, window.end_ns, &after, err) ||
	    !bookmark_follow(pusher->store, &pusher->cursor.next, err))
		return false;
	// If the clock was stepped meanwhile, that was another window.
	if (pusher->cursor.next.unix_ns != window.start_ns || !pusher_send(pusher, uploads))
		return true;
	pusher->backoff_ns = 0;
	move_to(pusher, after, WINDOW_NS, unread_ns);
	return true;
}

// History is dated anew only with the next chunk. Until then the cursor would seem to be hours
// behind or in the future.
static bool was_clock_stepped(Pusher *pusher, Clocks clocks)
{
	int64_t step_ns = clocks.boot_ns - pusher->boot_ns;

	pusher->boot_ns = clocks.boot_ns;
	return ABS(step_ns) > SECOND;
}

// Reads again if history was dated anew between the two.
static bool read_history(Pusher *pusher, Span *history, GError **err)
{
	Bookmark *next = &pusher->cursor.next;
	int64_t before_ns;

	do {
		before_ns = next->unix_ns;
		if (!store_own_span(pusher->store, history, err) ||
		    !bookmark_follow(pusher->store, next, err))
			return false;
	} while (next->unix_ns != before_ns);
	return true;
}

// Sends one window, or sets how long to rest.
static bool step(Pusher *pusher, GError **err)
{
	Clocks clocks = clocks_read();
	int64_t now_ns = monotonic_ns() + clocks.suspended_ns + clocks.boot_ns;
	Span history;

	if (was_clock_stepped(pusher, clocks)) {
		pusher->quiet_until_ns = monotonic_ns() + AFTER_STEP_NS;
		return true;
	}
	if (!read_history(pusher, &history, err) ||
	    (history.end_ns && !find_start(pusher, history, now_ns, err)))
		return false;
	pusher_count(pusher, (PushCounts){});
	Span window = { pusher->cursor.next.unix_ns,
			pusher->cursor.next.unix_ns + pusher->cursor.length_ns };
	if (window.end_ns + SETTLE_NS <= MIN(history.end_ns, now_ns))
		return push_window(pusher, window, err);
	pusher->quiet_until_ns = monotonic_ns() + IDLE_NS;
	return true;
}

// Without knowing what was sent, only what comes next is sure to be new. All that the server would
// still take may be missing there, and counts as skipped.
static bool start_afresh(Pusher *pusher, const char *why, GError **err)
{
	int64_t now_ns = clock_ns(CLOCK_REALTIME);
	Span history;

	if (!store_own_span(pusher->store, &history, err))
		return false;
	int64_t new_ns = window_start((history.end_ns ?: now_ns) - SETTLE_NS);
	pusher->cursor.next.unix_ns = MIN(window_start(now_ns - pusher->target->max_age_ns),
					  new_ns);
	bool good = skip_to(pusher, new_ns, (Span){}, why, err);
	pusher->cursor.next.unix_ns = new_ns;
	return good;
}

static void restore_cursor(Pusher *pusher)
{
	g_autoptr(GError) damage = NULL;
	g_autoptr(GError) error = NULL;

	if (cursor_read(&pusher->cursor, &damage))
		return;
	if (pusher->cursor.next.unix_ns) {
		pusher_warn(pusher, "pushing goes on from the copy in push.log", damage->message,
			    "");
		return;
	}
	g_autofree char *why =
		g_strconcat("there is no telling whether it was before: ", damage->message, NULL);
	if (!start_afresh(pusher, why, &error))
		pusher_warn(pusher, CANNOT_PUSH, error->message, "");
}

static void *run(void *context)
{
	Pusher *pusher = context;

	pusher->boot_ns = clocks_read().boot_ns;
	restore_cursor(pusher);
	while (pusher_rest(pusher, pusher->quiet_until_ns)) {
		g_autoptr(GError) error = NULL;
		if (step(pusher, &error))
			continue;
		pusher_warn(pusher, CANNOT_PUSH, error->message, "");
		pusher_back_off(pusher, 0);
		pusher_count(pusher, (PushCounts){});
	}
	return NULL;
}

Pusher *push_start(const PushSettings *settings, Store *store, const char *state_dir, GError **err)
{
	int stop_fd = eventfd(0, EFD_CLOEXEC);
	if (stop_fd < 0)
		return fail_null(err, ERROR_FAILED,
				 "cannot push: %s; raise the limit on open files",
				 g_strerror(errno));

	Pusher *pusher = g_new0(Pusher, 1);
	pusher->settings = settings;
	pusher->store = store;
	pusher->target = settings->target;
	pusher->width = 1;
	push_read_metrics(settings, pusher->metrics, NULL);
	pusher->labels = push_read_labels(settings, NULL);
	pusher->stop_fd = stop_fd;
	pusher->transport = transport_new(settings, stop_fd);
	pusher->cursor = cursor_empty(state_dir, settings->services);
	pusher->warned = g_hash_table_new(g_str_hash, g_str_equal);
	g_mutex_init(&pusher->lock);
	pusher->thread = g_thread_new("push", run, pusher);
	return pusher;
}

void push_stop(Pusher *pusher)
{
	eventfd_write(pusher->stop_fd, 1);
	g_thread_join(pusher->thread);
	transport_free(pusher->transport);
	cursor_clear(&pusher->cursor);
	fd_clear(&pusher->stop_fd);
	g_hash_table_unref(pusher->warned);
	g_ptr_array_unref(pusher->labels);
	g_mutex_clear(&pusher->lock);
	g_free(pusher->problem);
	g_free(pusher);
}

PushCounts push_counts(Pusher *pusher)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pusher->lock);
	return pusher->counts;
}

json_t *push_status(Pusher *pusher)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pusher->lock);
	g_autofree char *problem = pusher->problem ? text_safe(pusher->problem, 0) : NULL;
	const PushCounts *counts = &pusher->counts;

	return json_pack("{ss so sb so so so so so ss?}", "url", pusher->settings->url, "until",
			 counts->until_ns ? json_instant(counts->until_ns) : json_null(), "failing",
			 counts->is_failing, "sent", json_count(counts->sent), "refused",
			 json_count(counts->refused), "unconfirmed",
			 json_count(counts->unconfirmed), "failed_requests",
			 json_count(counts->failed_requests), "skipped_ns",
			 json_count(counts->skipped_ns), "last_problem", problem);
}
