// Replaces a file that is damaged, or no longer where it was, with all that can be saved of it.
// The copying runs without the store's lock; a daemon's chunks go to memory meanwhile.
#include "store/history/internal.h"
#include "store/repair/salvage.h"

#include <sys/stat.h>

// After a failure, as on a full disk. Each try can read the whole file.
#define PAUSE_NS (10 * SECOND)
#define PAUSE_PER_WORK 10

static bool salvage_to(const char *path, const char *partial, GError **err)
{
	g_autoptr(Db) copy = db_create(partial, err);
	return copy && salvage(path, copy, &(size_t){ 0 }, err);
}

// If even the open file cannot be read, what has its name now may be all there is.
static bool copy_to(Db *db, FileFault fault, const char *path, const char *partial, GError **err)
{
	g_autoptr(GError) error = NULL;

	if (fault == FILE_DISPLACED && !db_copy(db, partial, &error) &&
	    error_code(error) != ERROR_DAMAGED)
		return g_propagate_error(err, g_steal_pointer(&error)), false;
	if (fault == FILE_DISPLACED && !error)
		return true;
	unlink(partial);
	return salvage_to(path, partial, err);
}

// A file of someone else's, and a damaged one, keep their names.
static unsigned next_number(const Store *store, Db *db, FileFault fault, const char *path)
{
	unsigned latest = folder_latest(store->history->folder),
		 number = store->history->folder->number;
	bool is_free = fault == FILE_DISPLACED &&
		       (lstat(path, &(struct stat){}) || db_has_its_name(db));

	return is_free && latest <= number ? number : MAX(latest, number) + 1;
}

static void tell_outcome(const Store *store, FileFault fault, const char *path, const char *next)
{
	const Db *db = store->dbs[FILE_DB];
	const char *damage = db ? db->damage.note : NULL;

	if (fault == FILE_LATER_FORMAT)
		history_log(
			store,
			"%s has a later format than this dwell reads; it is set aside, and history starts anew in %s",
			path, next);
	else if (fault == FILE_DISPLACED)
		history_log(
			store,
			"%s or its log was removed, renamed or replaced while in use; its history was copied to %s. To delete history, stop the daemon first",
			path, next);
	else
		history_log(store, "%s The file is set aside, and history goes on in %s",
			    damage ?: "The history was damaged.", next);
}

static bool replace_file(Store *store, Db *db, FileFault fault, GError **err)
{
	HistoryFolder *folder = store->history->folder;
	if (!folder_restore(folder, err))
		return false;

	g_autofree char *path = folder_file(folder, folder->number);
	unsigned number = next_number(store, db, fault, path);
	g_autofree char *next = folder_file(folder, number);
	g_autofree char *partial = g_build_filename(folder->path, "history.part", NULL);
	if (number > MAX_FILE_NUMBER)
		return fail(err, ERROR_FAILED,
			    "%s is damaged, as were all before it; check the disk", path);
	unlink(partial);
	if (fault != FILE_LATER_FORMAT &&
	    !(copy_to(db, fault, path, partial, err) && folder_install(folder, partial, next, err)))
		return unlink(partial), false;
	if (fault == FILE_DISPLACED && number != folder->number)
		db_remove_own_log(db);

	// If this fails, the next chunk tries again and says why.
	Db *copy = db_open(next, STORE_HISTORY, &(FileFault){ 0 }, NULL);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	store_adopt_file(store, copy);
	store->history->unopened = FILE_SOUND;
	folder->number = number;
	tell_outcome(store, fault, path, next);
	return true;
}

static bool repair_history(Store *store, Db *db, FileFault fault)
{
	g_autoptr(GError) error = NULL;
	int64_t start_ns = monotonic_ns();
	bool good = replace_file(store, db, fault, &error);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);

	g_free(store->history->repair_failure);
	store->history->repair_failure = good ? NULL : g_strdup(error->message);
	store->next_repair_ns =
		good ? 0 :
		       monotonic_ns() + MAX(PAUSE_NS, PAUSE_PER_WORK * (monotonic_ns() - start_ns));
	g_clear_error(&error);
	history_prepare(store, &error);
	history_set_trouble(store, error);
	return good;
}

static bool repair_for_reading(Store *store, const Db *db)
{
	Db *copy = db->is_read_only_file ? salvage_for_reading(db->path, NULL) : NULL;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);

	if (copy)
		store_adopt_file(store, copy);
	return copy;
}

bool store_repair(Store *store, const Db *failed)
{
	g_autoptr(GMutexLocker) repairing = g_mutex_locker_new(&store->repairing);
	g_autoptr(Db) db = store_file(store);

	if (failed && db != failed)
		return true;
	g_mutex_lock(&store->lock);
	FileFault fault = db ? db_watch(db) : store->history->unopened;
	g_mutex_unlock(&store->lock);
	if (!fault || monotonic_ns() < store->next_repair_ns)
		return false;
	return db && !store->history ? repair_for_reading(store, db) :
				       repair_history(store, db, fault);
}
