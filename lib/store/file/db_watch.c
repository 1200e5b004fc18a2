// Notices what others do to the file of an open database, and gets its contents to safety. SQLite
// goes on with its descriptors, whatever has become of their names.
#include "store/file/db.h"

#include <errno.h>
#include <unistd.h>

#define COPIED_PAGES 1024
#define STEPS_BETWEEN_LOOKS 1000

static const char *const suffixes[DB_FILES] = { "", "-wal", "-shm" };

static FileMark mark_of(const Db *db, int file)
{
	g_autofree char *path = g_strconcat(sqlite3_db_filename(db->sql, "main"), suffixes[file],
					    NULL);
	struct stat status;

	if (stat(file == MAIN_FILE ? db->path : path, &status))
		return (FileMark){ .is_unknown = errno != ENOENT && errno != ENOTDIR };
	return (FileMark){ status.st_dev, status.st_ino, status.st_size,
			   status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec };
}

static bool is_same_file(FileMark now, FileMark before)
{
	return now.is_unknown || (now.device == before.device && now.inode == before.inode);
}

void db_start_watching(Db *db)
{
	for (int file = 0; file < DB_FILES; file++)
		db->marks[file] = mark_of(db, file);
}

void db_note_own_write(Db *db)
{
	for (int file = 0; file < INDEX_FILE && db->marks[file].inode; file++) {
		FileMark now = mark_of(db, file);
		if (!now.is_unknown && is_same_file(now, db->marks[file]))
			db->marks[file] = now;
	}
}

FileFault db_look(Db *db)
{
	for (int file = 0; file < DB_FILES && db->marks[file].inode; file++) {
		FileMark now = mark_of(db, file), *before = &db->marks[file];
		if (!is_same_file(now, *before)) {
			g_atomic_int_set(&db->fault, FILE_DISPLACED);
		} else if (file != INDEX_FILE && !now.is_unknown &&
			   (now.bytes != before->bytes || now.modified_ns != before->modified_ns)) {
			// Readers would take an empty file for a new one, and remove its log.
			if (!now.bytes && file == MAIN_FILE)
				db_set_damaged(db);
			g_atomic_int_set(&db->needs_check, true);
			*before = now;
		}
	}
	return g_atomic_int_get(&db->fault);
}

FileFault db_watch(Db *db)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	return db_look(db);
}

bool db_has_its_name(Db *db)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	return is_same_file(mark_of(db, MAIN_FILE), db->marks[MAIN_FILE]);
}

void db_remove_own_log(Db *db)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);

	for (int file = LOG_FILE; file < DB_FILES; file++) {
		g_autofree char *path = g_strconcat(db->path, suffixes[file], NULL);
		if (db->marks[file].inode && is_same_file(mark_of(db, file), db->marks[file]))
			unlink(path);
	}
}

static int is_stopping(void *stop)
{
	return g_atomic_int_get((const int *)stop);
}

// A connection of its own has nothing cached, and keeps nobody waiting.
void db_check(Db *db, const int *stop)
{
	g_autofree char *path = g_canonicalize_filename(db->path, NULL);
	sqlite3 *sql = NULL;
	sqlite3_stmt *check = NULL;

	if (db_watch(db) || !g_atomic_int_compare_and_exchange(&db->needs_check, true, false))
		return;
	if (!sqlite3_open_v2(path, &sql, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL)) {
		db_distrust(sql);
		sqlite3_progress_handler(sql, STEPS_BETWEEN_LOOKS, is_stopping, (void *)stop);
		sqlite3_prepare_v2(sql, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)", -1,
				   &check, NULL);
	}
	if (check && sqlite3_step(check) == SQLITE_ROW ? !sqlite3_column_int(check, 0) :
							 db_error_is_damage(sql))
		db_set_damaged(db);
	sqlite3_finalize(check);
	sqlite3_close(sql);
}

static int copy_some(Db *db, sqlite3_backup *backup)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	return sqlite3_backup_step(backup, COPIED_PAGES);
}

bool db_copy(Db *db, const char *path, GError **err)
{
	g_autoptr(Db) copy = db_open_target(path, err);
	if (!copy)
		return false;

	g_mutex_lock(&db->lock);
	// A file that was renamed has left its log behind, and should be whole without it.
	sqlite3_wal_checkpoint(db->sql, "main");
	sqlite3_backup *backup = sqlite3_backup_init(copy->sql, "main", db->sql, "main");
	g_mutex_unlock(&db->lock);
	int step = backup ? SQLITE_OK : SQLITE_ERROR;
	while (step == SQLITE_OK)
		step = copy_some(db, backup);
	g_mutex_lock(&db->lock);
	sqlite3_backup_finish(backup);
	g_mutex_unlock(&db->lock);
	return step == SQLITE_DONE || db_failed(copy, err);
}
