#include "store/history/history_folder.h"

#include "base/fd.h"
#include "base/intern.h"
#include "store/file/db.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/statvfs.h>

// Of the free room.
#define RESERVED_PART 8

static const char *const suffixes[] = { "-wal", "-shm", "" };

HistoryFolder *folder_new(const char *path)
{
	struct stat status = {};

	stat(path, &status);
	HistoryFolder folder = { g_strdup(path), 0, status.st_dev, status.st_ino, -1, -1 };
	folder.number = MAX(folder_latest(&folder), 1);
	return g_memdup2(&folder, sizeof(folder));
}

void folder_free(HistoryFolder *folder)
{
	fd_clear(&folder->lock_fd);
	fd_clear(&folder->reserve_fd);
	g_free(folder->path);
	g_free(folder);
}

static char *file_name(unsigned number)
{
	return number == 1 ? g_strdup("history.dwell") :
			     g_strdup_printf("history-%u.dwell", number);
}

char *folder_file(const HistoryFolder *folder, unsigned number)
{
	g_autofree char *name = file_name(number);
	return g_build_filename(folder->path, name, NULL);
}

static int by_number(const void *a, const void *b)
{
	return COMPARE(*(const unsigned *)a, *(const unsigned *)b);
}

// In order. Higher numbers than the limit would be someone's dates, as in history-20261224.dwell.
static GArray *list_numbers(const HistoryFolder *folder)
{
	g_autoptr(GDir) listing = g_dir_open(folder->path, 0, NULL);
	GArray *numbers = array_new(unsigned);

	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		unsigned number = g_str_has_prefix(name, "history-") ?
					  g_ascii_strtoull(name + strlen("history-"), NULL, 10) :
					  1;
		g_autofree char *expected = file_name(number);
		if (number && number <= MAX_FILE_NUMBER && g_str_equal(name, expected))
			g_array_append_val(numbers, number);
	}
	g_array_sort(numbers, by_number);
	return numbers;
}

unsigned folder_latest(const HistoryFolder *folder)
{
	g_autoptr(GArray) numbers = list_numbers(folder);
	return numbers->len ? g_array_index(numbers, unsigned, numbers->len - 1) : 0;
}

bool folder_restore(HistoryFolder *folder, GError **err)
{
	auto_fd fd = g_mkdir_with_parents(folder->path, 0700) ?
			     -1 :
			     open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status)) {
		if (status.st_dev == folder->device && status.st_ino == folder->inode)
			return true;
		if (!flock(fd, LOCK_EX | LOCK_NB)) {
			fd_clear(&folder->lock_fd);
			folder->lock_fd = fd_steal(&fd);
			folder->device = status.st_dev;
			folder->inode = status.st_ino;
			return true;
		}
	}
	return fail(err, ERROR_FAILED, "cannot keep history in %s: %s; make that directory usable",
		    folder->path,
		    errno == EWOULDBLOCK ? "another dwell is using it" : g_strerror(errno));
}

static void remove_files(const char *path, size_t suffix_count)
{
	for (size_t i = 0; i < suffix_count; i++) {
		g_autofree char *name = g_strconcat(path, suffixes[i], NULL);
		unlink(name);
	}
}

// SQLite would apply another file's log to this one.
bool folder_install(const HistoryFolder *folder, const char *partial, const char *path,
		    GError **err)
{
	auto_fd fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	remove_files(path, G_N_ELEMENTS(suffixes) - 1);
	if (fd < 0 || rename(partial, path))
		return fail(err, ERROR_FAILED, "cannot create %s: %s; check its directory", path,
			    g_strerror(errno));
	fsync(fd);
	return true;
}

uint64_t folder_set_aside_bytes(const HistoryFolder *folder)
{
	g_autoptr(GArray) numbers = list_numbers(folder);
	uint64_t bytes = 0;
	struct stat status;

	array_each(const unsigned, number, numbers) {
		g_autofree char *path = folder_file(folder, *number);
		for (size_t i = 0; *number < folder->number && i < G_N_ELEMENTS(suffixes); i++) {
			g_autofree char *name = g_strconcat(path, suffixes[i], NULL);
			bytes += lstat(name, &status) || !S_ISREG(status.st_mode) ? 0 :
										    status.st_size;
		}
	}
	return bytes;
}

char *folder_remove_set_aside(const HistoryFolder *folder, bool keeps_later_formats)
{
	g_autoptr(GArray) numbers = list_numbers(folder);

	array_each(const unsigned, number, numbers) {
		g_autofree char *path = folder_file(folder, *number);
		if (*number >= folder->number || (keeps_later_formats && db_is_later_format(path)))
			continue;
		remove_files(path, G_N_ELEMENTS(suffixes));
		if (lstat(path, &(struct stat){}))
			return g_steal_pointer(&path);
	}
	return NULL;
}

void folder_reserve(HistoryFolder *folder, uint64_t bytes)
{
	struct statvfs disk;

	if (folder->reserve_fd >= 0 || statvfs(folder->path, &disk))
		return;
	bytes = MIN(bytes, (uint64_t)disk.f_bavail * disk.f_frsize / RESERVED_PART);
	g_autofree char *path = g_build_filename(folder->path, "reserve-XXXXXX", NULL);
	folder->reserve_fd = bytes ? g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600) : -1;
	if (folder->reserve_fd < 0)
		return;
	unlink(path);
	posix_fallocate(folder->reserve_fd, 0, (off_t)bytes);
}

// A worker that is being started may hold the descriptor too.
void folder_release(HistoryFolder *folder)
{
	if (folder->reserve_fd >= 0 && !ftruncate(folder->reserve_fd, 0))
		fd_clear(&folder->reserve_fd);
}
