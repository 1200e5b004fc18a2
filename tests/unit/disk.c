// A file system for SQLite on top of its own.
#include "disk.h"

#include "test.h"

#include "base/fd.h"

#include <fcntl.h>
#include <sqlite3.h>

#define SECTOR 512

static struct {
	sqlite3_vfs vfs, *real;
	sqlite3_io_methods methods[2]; // for journals and for databases
	const sqlite3_io_methods *real_methods;
	GHashTable *paths;  // sqlite3_file to its path
	GHashTable *synced; // path to the GBytes that are safely on the disk
	Fault fault;
	int countdown, step;
	bool has_failed, is_powerless;
} disk;

static GBytes *contents_of(const char *path)
{
	char *bytes = NULL;
	gsize size = 0;

	g_file_get_contents(path, &bytes, &size, NULL);
	return g_bytes_new_take(bytes, size);
}

// Each sector that changed since the last sync is old or new by chance.
static void lose_unsynced(void *path, void *synced, void *random)
{
	g_autoptr(GBytes) now = contents_of(path);
	gsize old_size, size = g_bytes_get_size(now);
	const char *old = g_bytes_get_data(synced, &old_size);
	auto_fd fd = open(path, O_WRONLY);

	for (gsize at = 0; fd >= 0 && at < MAX(size, old_size); at += SECTOR) {
		char sector[SECTOR] = {};
		if (at < old_size)
			memcpy(sector, old + at, MIN(SECTOR, old_size - at));
		if (g_rand_boolean(random))
			g_assert_cmpint(pwrite(fd, sector, MIN(SECTOR, MAX(size, old_size) - at),
					       at),
					>, 0);
	}
}

static int next_step(void)
{
	if (disk.countdown-- == 0) {
		g_autoptr(GRand) random = g_rand_new_with_seed(disk.step);
		disk.has_failed = true;
		disk.is_powerless = disk.fault == DISK_POWER;
		if (disk.is_powerless)
			g_hash_table_foreach(disk.synced, lose_unsynced, random);
	} else if (!disk.has_failed || disk.fault == DISK_FULL_ONCE) {
		return SQLITE_OK;
	}
	return disk.fault <= DISK_FULL ? SQLITE_FULL : SQLITE_IOERR;
}

static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 at)
{
	int fault = next_step();

	if (fault && disk.fault == DISK_BROKEN)
		disk.real_methods->xWrite(file, bytes, size / 2, at);
	return fault ?: disk.real_methods->xWrite(file, bytes, size, at);
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
	return next_step() ?: disk.real_methods->xTruncate(file, size);
}

static int sync_file(sqlite3_file *file, int flags)
{
	const char *path = g_hash_table_lookup(disk.paths, file);
	int fault = next_step();

	if (!fault && disk.fault == DISK_POWER)
		g_hash_table_insert(disk.synced, g_strdup(path), contents_of(path));
	return fault;
}

static int delete_file(sqlite3_vfs *vfs, const char *path, int sync)
{
	if (disk.is_powerless)
		return SQLITE_IOERR;
	g_hash_table_remove(disk.synced, path);
	return disk.real->xDelete(disk.real, path, false);
}

// Databases and journals have different locks but the same writes.
static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *out)
{
	int result = disk.real->xOpen(disk.real, path, file, flags, out);

	if (result || !path)
		return result;
	sqlite3_io_methods *methods = &disk.methods[!!(flags & SQLITE_OPEN_MAIN_DB)];
	*methods = *(disk.real_methods = file->pMethods);
	methods->xWrite = write_file;
	methods->xTruncate = truncate_file;
	methods->xSync = sync_file;
	file->pMethods = methods;
	g_hash_table_insert(disk.paths, file, g_strdup(path));
	if (!g_hash_table_contains(disk.synced, path))
		g_hash_table_insert(disk.synced, g_strdup(path), contents_of(path));
	return SQLITE_OK;
}

void disk_fail(Fault fault, int step)
{
	if (!disk.real) {
		disk.vfs = *(disk.real = sqlite3_vfs_find(NULL));
		disk.vfs.zName = "failing";
		disk.vfs.xOpen = open_file;
		disk.vfs.xDelete = delete_file;
		disk.paths = idmap_new(g_free);
		disk.synced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						    (GDestroyNotify)g_bytes_unref);
	}
	g_hash_table_remove_all(disk.synced);
	disk.fault = fault;
	disk.countdown = disk.step = step;
	disk.has_failed = disk.is_powerless = false;
	sqlite3_vfs_register(&disk.vfs, true);
}

bool disk_has_failed(void)
{
	return disk.has_failed;
}

void disk_mend(void)
{
	disk.countdown = -1;
	disk.has_failed = disk.is_powerless = false;
	sqlite3_vfs_unregister(&disk.vfs);
	sqlite3_vfs_register(disk.real, true);
}
