// Replaces a file that is damaged, or no longer where it was, with all that can be saved of it.
// The copying runs without the store's lock; a daemon's chunks go to memory meanwhile.
#include "store/private.h"
#include "store/salvage.h"

#include <sys/stat.h>

// After a failure, as on a full disk. Each try can read the whole file.
#define PAUSE_NS (10 * SECOND)
#define PAUSE_PER_WORK 10

// NULL if nothing can be read.
static Db *salvage_for_reading(const char *path, GError **err)
{
	g_autoptr(Db) copy = db_create(NULL, err);
	size_t chunks;

	if (!copy || !salvage(path, copy, &chunks, err) || !chunks)
		return NULL;
	g_free(copy->path);
	copy->path = g_strdup(path);
	copy->damage.until_ns = INT64_MAX;
	return g_steal_pointer(&copy);
}

Db *mend_open_for_reading(const char *path, GError **err)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GError) copy_error = NULL;
	FileFault fault;
	Db *db = db_open(path, STORE_READ, &fault, &error);

	if (!db && fault == FILE_DAMAGED)
		db = salvage_for_reading(path, &copy_error);
	if (copy_error)
		return fail_null(err, ERROR_FAILED,
				 "%s is damaged, and reading it needs a copy: %s", path,
				 copy_error->message);
	if (!db)
		g_propagate_error(err, g_steal_pointer(&error));
	return db;
}

static void adopt(Store *store, Db *db)
{
	g_clear_pointer(&store->dbs[FILE_DB], db_unref);
	g_hash_table_remove_all(store->writers);
	store->dbs[FILE_DB] = db;
	g_clear_pointer(&store->damage, g_free);
	store->unopened = FILE_SOUND;
	store->are_dates_settled = false;
}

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
	unsigned latest = folder_latest(store->folder), number = store->folder->number;
	bool is_free = fault == FILE_DISPLACED &&
		       (lstat(path, &(struct stat){}) || db_has_its_name(db));

	return is_free && latest <= number ? number : MAX(latest, number) + 1;
}

static void tell_outcome(const Store *store, FileFault fault, const char *path, const char *next)
{
	const Db *db = store->dbs[FILE_DB];
	const char *damage = db ? db->damage.note : NULL;

	if (fault == FILE_LATER_FORMAT)
		history_tell(
			store,
			"%s has a later format than this dwell reads; it is set aside, and history starts anew in %s",
			path, next);
	else if (fault == FILE_DISPLACED)
		history_tell(
			store,
			"%s or its log was removed, renamed or replaced while in use; its history was copied to %s. To delete history, stop the daemon first",
			path, next);
	else
		history_tell(store, "%s The file is set aside, and history goes on in %s",
			     damage ?: "The history was damaged.", next);
}

static bool replace_file(Store *store, Db *db, FileFault fault, GError **err)
{
	Folder *folder = store->folder;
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
	adopt(store, copy);
	folder->number = number;
	tell_outcome(store, fault, path, next);
	return true;
}

static bool mend_history(Store *store, Db *db, FileFault fault)
{
	g_autoptr(GError) error = NULL;
	int64_t start_ns = monotonic_ns();
	bool good = replace_file(store, db, fault, &error);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);

	g_free(store->mend_failure);
	store->mend_failure = good ? NULL : g_strdup(error->message);
	store->next_mend_ns =
		good ? 0 :
		       monotonic_ns() + MAX(PAUSE_NS, PAUSE_PER_WORK * (monotonic_ns() - start_ns));
	g_clear_error(&error);
	history_prepare(store, &error);
	history_set_trouble(store, error);
	return good;
}

static bool mend_reader(Store *store, const Db *db)
{
	Db *copy = db->is_read_only_file ? salvage_for_reading(db->path, NULL) : NULL;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);

	if (copy)
		adopt(store, copy);
	return copy;
}

bool store_mend(Store *store, const Db *failed)
{
	g_autoptr(GMutexLocker) mending = g_mutex_locker_new(&store->mending);
	g_autoptr(Db) db = store_file(store);

	if (failed && db != failed)
		return true;
	g_mutex_lock(&store->lock);
	FileFault fault = db ? db_watch(db) : store->unopened;
	g_mutex_unlock(&store->lock);
	if (!fault || monotonic_ns() < store->next_mend_ns)
		return false;
	return store->folder ? mend_history(store, db, fault) : mend_reader(store, db);
}
