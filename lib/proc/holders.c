#include "proc/holders.h"

#include "base/clock.h"
#include "base/fd.h"
#include "proc/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define MAX_SEARCH_NS (100 * MILLISECOND)
#define MAX_LOCKS_BYTES (4 << 20)
#define MINOR_BITS 20

// A descriptor's link has the rights with which it was opened. Without AT_STATX_DONT_SYNC, a look
// at a file on a stalled server would hang.
static bool is_end(const char *link, uint32_t device, uint64_t inode, mode_t rights)
{
	struct statx file;
	struct stat opened;

	return !statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_INO, &file) &&
	       file.stx_ino == inode &&
	       (file.stx_dev_major << MINOR_BITS | file.stx_dev_minor) == device &&
	       !lstat(link, &opened) && opened.st_mode & rights;
}

static bool has_end(const char *pid, uint32_t device, uint64_t inode, mode_t rights,
		    int64_t until_ns)
{
	g_autofree char *path = g_build_filename("/proc", pid, "fd", NULL);
	g_autoptr(GDir) links = g_dir_open(path, 0, NULL);

	for (const char *name;
	     links && monotonic_ns() < until_ns && (name = g_dir_read_name(links));) {
		g_autofree char *link = g_build_filename(path, name, NULL);
		if (is_end(link, device, inode, rights))
			return true;
	}
	return false;
}

// From the newest process back, since a parent often keeps the ends that it gave its children.
uint32_t pipe_other_end(uint32_t device, uint64_t inode, bool wants_reader)
{
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	g_autoptr(GPtrArray) pids = g_ptr_array_new_with_free_func(g_free);
	int64_t until_ns = monotonic_ns() + MAX_SEARCH_NS;

	for (const char *name; processes && (name = g_dir_read_name(processes));)
		if (g_ascii_isdigit(*name))
			g_ptr_array_add(pids, g_strdup(name));
	for (guint i = pids->len; i-- > 0 && monotonic_ns() < until_ns;)
		if (has_end(pids->pdata[i], device, inode, wants_reader ? S_IRUSR : S_IWUSR,
			    until_ns))
			return g_ascii_strtoull(pids->pdata[i], NULL, 10);
	return 0;
}

// "1: FLOCK  ADVISORY  WRITE 322 fe:01:1311 0 EOF"; a waiter's line has "->" after its number.
uint32_t file_lock_holder(uint32_t waiter_pid, uint32_t device, uint64_t inode)
{
	auto_fd fd = open("/proc/locks", O_RDONLY | O_CLOEXEC);
	g_autoptr(GString) text = read_up_to(fd, MAX_LOCKS_BYTES);
	g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", 0);
	g_autofree char *file = g_strdup_printf(" %02x:%02x:%" PRIu64 " ", device >> MINOR_BITS,
						device & ((1 << MINOR_BITS) - 1), inode);

	for (char **line = lines; *line; line++) {
		char *at = strstr(*line, file);
		if (!at || strstr(*line, "->"))
			continue;
		*at = '\0';
		int64_t pid = g_ascii_strtoll(strrchr(*line, ' ') ?: "", NULL, 10);
		if (pid > 0 && pid != waiter_pid)
			return pid;
	}
	return 0;
}
