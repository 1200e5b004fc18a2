#include "store/store.h"

#include "store/history/internal.h"
#include "store/repair/salvage.h"

#define RECORDING_MEMORY_BYTES (256u << 20)

Store *store_open(const char *path, StoreMode mode, GError **err)
{
	Db *db = mode == STORE_READ ? salvage_open(path, err) :
				      db_open(path, mode, &(FileFault){ 0 }, err);
	return db ? store_new(db) : NULL;
}

void store_close(Store *store)
{
	for (int i = 0; i < DBS; i++)
		g_clear_pointer(&store->dbs[i], db_unref);
	g_hash_table_unref(store->writers);
	g_clear_pointer(&store->history, history_free);
	g_free(store->damage);
	g_mutex_clear(&store->lock);
	g_mutex_clear(&store->repairing);
	g_free(store);
}

void store_set_idle_rules(Store *store, const IdleRules *rules)
{
	store->idle_rules = rules;
}

const IdleRules *store_idle_rules(const Store *store)
{
	return store->idle_rules;
}

bool store_is_recording(const char *path)
{
	return salvage_recognizes(path);
}

// Whether a recording's file has lost its name. SQLite goes on writing to such a file only if it
// needs no journal beside it.
static bool follow_nameless(Store *store)
{
	Db *db = store->dbs[FILE_DB];
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);

	if (db_look(db) == FILE_DISPLACED && db_execute(db, "PRAGMA journal_mode = MEMORY", NULL)) {
		memset(db->marks, 0, sizeof(db->marks));
		g_atomic_int_set(&db->fault, FILE_SOUND);
		store->is_nameless = true;
	}
	return store->is_nameless;
}

bool store_has_lost_its_name(Store *store)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	return follow_nameless(store);
}

bool store_copy(Store *store, const char *path, GError **err)
{
	g_autoptr(Db) db = store_file(store);
	return db_copy(db, path, err);
}

// A recording keeps its start, so when memory is full too it is the new chunk that is lost.
static bool put(Store *store, const Profile *chunk, Segment template, GError **err)
{
	g_autoptr(GError) error = NULL;

	if (store->history)
		return history_put(store, chunk, template), true;
	follow_nameless(store);
	if (memory_db_flush(store, NULL, &error) &&
	    store_write(store, store->dbs[FILE_DB], chunk, template, &error))
		return true;
	Db *memory = memory_db_open(store);
	if (!db_is_over(memory, RECORDING_MEMORY_BYTES))
		return store_write(store, memory, chunk, template, err);
	return g_propagate_error(err, g_steal_pointer(&error)), false;
}

bool store_append(Store *store, const Profile *chunk, Clocks clocks, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);

	dates_follow(store, clocks, chunk->window.start_ns);
	age_start(store, chunk->window.start_ns);
	bool good = put(store, chunk,
			(Segment){ .clock_ns = clocks_unix_ns(store->clocks),
				   .stream = store->stream,
				   .written_ns = chunk->window.end_ns },
			err);
	dates_settle(store);
	return good;
}

static bool try_to_finish(Store *store, GError **err)
{
	store->next_repair_ns = 0;
	if (store->history)
		store_repair(store, NULL);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	if (!store->history)
		return follow_nameless(store), memory_db_flush(store, NULL, err);
	return history_prepare(store, err) && (history_set_trouble(store, NULL), true);
}

bool store_finish(Store *store, GError **err)
{
	g_autoptr(GError) cause = NULL;

	if (store->history)
		folder_release(store->history->folder);
	// The first try may be what finds damage.
	return try_to_finish(store, NULL) || try_to_finish(store, &cause) ||
	       store_save_elsewhere(store, cause, err);
}

int64_t store_unix_ns(Store *store, int64_t monotonic_ns)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	return monotonic_ns + clocks_unix_ns(store->clocks);
}

uint64_t store_bytes(Store *store)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	Db *db = store->dbs[FILE_DB];
	g_autoptr(GMutexLocker) db_locker = db ? g_mutex_locker_new(&db->lock) : NULL;

	return db ? db_bytes(db) : 0;
}

bool store_span(Store *store, Span *span, GError **err)
{
	g_autoptr(Db) db = store_file(store);

	if (store_span_of(store, "true", span, NULL))
		return true;
	store_repair(store, db);
	return store_span_of(store, "true", span, err);
}

bool store_gaps(Store *store, Span window, GArray *gaps, GError **err)
{
	g_autoptr(GArray) segments =
		store_find_segments(store, "end_ns > ? - clock_ns AND start_ns < ? - clock_ns",
				    VALUES(window.start_ns, window.end_ns), err);
	g_autoptr(GArray) covered = array_new(Span);

	if (!segments)
		return false;
	array_each(const Segment, segment, segments)
		g_array_append_vals(covered,
				    (Span[]){ span_shift(segment->window, segment->clock_ns) }, 1);
	spans_find_gaps(covered, window, gaps);
	return true;
}
