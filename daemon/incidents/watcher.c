#include "incidents/watcher.h"

#include "base/text.h"
#include "common/log.h"
#include "incident/detector.h"
#include "incident/journal.h"
#include "incident/kept.h"
#include "store/history/history.h"

#include <errno.h>
#include <malloc.h>

#define MAX_EPISODES 2000
// A sample can be stored a little after its time.
#define LATE_NS SECOND
// Until then a quiet run leaves no file, and what it captured is searched when asked for.
#define FIRST_SAVE_NS (10 * MINUTE)
// A crash loses at most so much of what was learnt.
#define SAVE_EVERY_NS HOUR

struct Watcher {
	Store *history;
	char *folder, *journal, *learnt;
	uint64_t max_bytes;
	GThread *thread;

	GMutex lock; // for the rest
	GCond changed;
	Detector *detector;
	GArray *episodes;
	GHashTable *unkept; // ID(the id) of those whose detail is still to be kept
	int64_t since_ns, saved_ns;
	bool is_unsaved, has_saved, is_stopping;
};

static Span explained(const Episode *episode)
{
	return span_clip(episode->span, (Span){ INT64_MIN, episode->span.start_ns + EXPLAINED_NS });
}

// The windows of the waiting episodes and their baselines, joined where they lie close. Empty while
// one of them is still growing, since an incident must fit in one recording.
static GArray *take_unkept(Watcher *watcher)
{
	GArray *windows = array_new(Span);
	Span all = {};

	array_each(const Episode, episode, watcher->episodes)
		if (g_hash_table_contains(watcher->unkept, ID(episode->id)) && episode->is_open &&
		    span_length(episode->span) < EXPLAINED_NS && !watcher->is_stopping)
			return windows;
	array_each(const Episode, episode, watcher->episodes) {
		if (!g_hash_table_remove(watcher->unkept, ID(episode->id)))
			continue;
		Span own = explained(episode);
		if (own.start_ns - episode->baseline.end_ns > BASELINE_NS)
			g_array_append_vals(windows, &episode->baseline, 1);
		else
			own.start_ns = episode->baseline.start_ns;
		all = all.end_ns ? span_join(all, own) : own;
	}
	if (all.end_ns)
		g_array_prepend_val(windows, all);
	return windows;
}

static bool save(Watcher *watcher, GKeyFile *journal, GBytes *learnt, const GArray *windows,
		 GError **err)
{
	if (g_mkdir_with_parents(watcher->folder, 0700))
		return fail(err, ERROR_FAILED, "%s", g_strerror(errno));
	bool good = g_key_file_save_to_file(journal, watcher->journal, err) &&
		    g_file_set_contents(watcher->learnt, g_bytes_get_data(learnt, NULL),
					(gssize)g_bytes_get_size(learnt), err);
	array_each(const Span, window, windows)
		good = good && kept_add(watcher->folder, watcher->history, *window, err);
	history_leave_room(watcher->history, kept_trim(watcher->folder, watcher->max_bytes));
	malloc_trim(0);
	return good;
}

static void *run(void *context)
{
	Watcher *watcher = context;

	g_mutex_lock(&watcher->lock);
	while (watcher->is_unsaved || !watcher->is_stopping) {
		if (!watcher->is_unsaved) {
			g_cond_wait(&watcher->changed, &watcher->lock);
			continue;
		}
		g_autoptr(GKeyFile) journal = journal_format(watcher->episodes, watcher->since_ns);
		g_autoptr(GBytes) learnt = detector_save(watcher->detector,
							 store_unix_ns(watcher->history, 0));
		g_autoptr(GArray) windows = take_unkept(watcher);
		g_autoptr(GError) error = NULL;
		watcher->is_unsaved = false;
		watcher->has_saved = true;
		watcher->saved_ns = monotonic_ns();
		g_mutex_unlock(&watcher->lock);
		if (!save(watcher, journal, learnt, windows, &error))
			say("warning: cannot keep incidents in %s: %s", watcher->folder,
			    error->message);
		g_mutex_lock(&watcher->lock);
	}
	g_mutex_unlock(&watcher->lock);
	return NULL;
}

static void restore_learnt(Watcher *watcher)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(watcher->learnt, FALSE, NULL);
	g_autoptr(GBytes) saved = file ? g_mapped_file_get_bytes(file) : NULL;
	int64_t now_ns = monotonic_ns();

	watcher->saved_ns = now_ns;
	if (saved &&
	    !detector_restore(watcher->detector, saved, now_ns, now_ns - clock_ns(CLOCK_REALTIME)))
		say("warning: %s is damaged, so what is usual for each service is learnt anew",
		    watcher->learnt);
}

Watcher *watcher_start(Store *history, const char *state_dir, uint64_t history_bytes)
{
	Watcher *watcher = g_new0(Watcher, 1);
	g_autoptr(GError) error = NULL;

	watcher->history = history;
	watcher->folder = g_build_filename(state_dir, "incidents", NULL);
	watcher->journal = g_build_filename(watcher->folder, "journal", NULL);
	watcher->learnt = g_build_filename(watcher->folder, "usual", NULL);
	watcher->max_bytes = history_bytes / INCIDENTS_PART;
	watcher->detector = detector_new(store_idle_rules(history), false);
	watcher->episodes = episodes_new();
	watcher->unkept = idmap_new(NULL);
	watcher->since_ns = clock_ns(CLOCK_REALTIME);
	watcher->has_saved = journal_read(watcher->journal, watcher->episodes, &watcher->since_ns,
					  &error);
	if (error && !g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
		say("warning: cannot read %s, so earlier incidents are looked for in history: %s",
		    watcher->journal, error->message);
	restore_learnt(watcher);
	history_leave_room(history, kept_trim(watcher->folder, watcher->max_bytes));
	watcher->thread = g_thread_new("dwell-incidents", run, watcher);
	return watcher;
}

void watcher_stop(Watcher *watcher)
{
	g_mutex_lock(&watcher->lock);
	watcher->is_stopping = true;
	watcher->is_unsaved |= detector_count(watcher->detector, EVERYONE) > 0;
	g_cond_signal(&watcher->changed);
	g_mutex_unlock(&watcher->lock);
	g_thread_join(watcher->thread);
	detector_free(watcher->detector);
	g_array_unref(watcher->episodes);
	g_hash_table_unref(watcher->unkept);
	g_free(watcher->folder);
	g_free(watcher->journal);
	g_free(watcher->learnt);
	g_free(watcher);
}

static void log_episode(const Episode *episode)
{
	g_autofree char *name = text_safe(episode->service, 64);

	if (episode->is_open)
		say("incident: %s is unlike its past since %s; see `dwell incidents`", name,
		    text_instant(episode->span.start_ns).s);
	else
		say("incident: %s is as usual again, after %s", name,
		    text_duration(span_length(episode->span)).s);
}

// Replaces the episode's earlier copy.
static void update(Watcher *watcher, const Episode *episode)
{
	guint index = watcher->episodes->len;

	while (index && g_array_index(watcher->episodes, Episode, index - 1).id != episode->id)
		index--;
	if (index)
		g_array_remove_index(watcher->episodes, index - 1);
	else
		g_hash_table_add(watcher->unkept, ID(episode->id));
	episodes_add(watcher->episodes, episode, 0);
	if (!index || !episode->is_open)
		log_episode(episode);
	watcher->is_unsaved |= !index || !episode->is_open ||
			       (span_length(episode->span) >= EXPLAINED_NS &&
				g_hash_table_contains(watcher->unkept, ID(episode->id)));
	if (watcher->episodes->len > MAX_EPISODES)
		g_array_remove_index(watcher->episodes, 0);
}

void watcher_add(Watcher *watcher, const Profile *chunk)
{
	int64_t shift_ns = store_unix_ns(watcher->history, 0);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watcher->lock);
	g_autoptr(GArray) news = episodes_new();

	detector_add(watcher->detector, chunk);
	detector_advance(watcher->detector, chunk->window.end_ns - LATE_NS);
	detector_take(watcher->detector, shift_ns, news);
	array_each(const Episode, episode, news)
		update(watcher, episode);
	watcher->is_unsaved |= !watcher->has_saved &&
			       chunk->window.end_ns + shift_ns - watcher->since_ns > FIRST_SAVE_NS;
	watcher->is_unsaved |= chunk->window.end_ns - watcher->saved_ns > SAVE_EVERY_NS;
	if (watcher->is_unsaved)
		g_cond_signal(&watcher->changed);
}

int64_t watcher_list(Watcher *watcher, Span window, int64_t viewer, Search *search)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watcher->lock);

	array_each(const Episode, episode, watcher->episodes)
		if (episode_is_shown(episode, window, viewer))
			episodes_add(search->episodes, episode, 0);
	search->services = detector_count(watcher->detector, viewer);
	return watcher->since_ns;
}

Store *watcher_open_detail(Watcher *watcher, Span window)
{
	g_autofree char *path = kept_find(watcher->folder, window);

	if (!path)
		return NULL;
	g_auto(HistoryStatus) status = history_status(watcher->history);
	if (status.detail.end_ns && status.detail.start_ns <= window.start_ns)
		return NULL;
	Store *store = store_open(path, STORE_READ, NULL);
	if (store)
		store_set_idle_rules(store, store_idle_rules(watcher->history));
	return store;
}
