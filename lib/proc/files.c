#include "proc/files.h"

#include "base/clock.h"
#include "base/fd.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

GString *read_up_to(int fd, size_t limit)
{
	g_autoptr(GString) text = g_string_new(NULL);
	char block[16384];
	ssize_t got = 0;

	while (text->len < limit &&
	       (got = read(fd, block, MIN(sizeof(block), limit - text->len))) > 0)
		g_string_append_len(text, block, got);
	return got < 0 ? NULL : g_steal_pointer(&text);
}

GString *read_proc(uint32_t tid, const char *name, size_t limit)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/%s", tid, name);
	auto_fd fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? NULL : read_up_to(fd, limit);
}

void strip_deleted(char *path)
{
	if (g_str_has_suffix(path, " (deleted)"))
		path[strlen(path) - strlen(" (deleted)")] = '\0';
}

// Opening a device or a FIFO could have effects, so the type is checked before the file is really
// opened. O_NONBLOCK is for leases.
int reopen_if_regular(int path_fd)
{
	auto_fd handle = path_fd;
	struct stat status;

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode))
		return -1;
	g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", handle);
	return open(self, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int open_beneath(const char *root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	auto_fd directory = open(root, O_PATH | O_CLOEXEC | O_DIRECTORY);

	if (directory < 0)
		return -1;
	return reopen_if_regular((int)syscall(SYS_openat2, directory, path, &how, sizeof(how)));
}

static int open_in_root_of(uint32_t pid, const char *path)
{
	g_autofree char *root = g_strdup_printf("/proc/%u/root", pid);
	return open_beneath(root, path);
}

// On overlayfs the kernel may report the inode of the layer below, so there a mismatch proves
// nothing and the path has to do.
static bool is_same_inode(int fd, const MappedFile *file, bool has_same_path)
{
	struct stat status;
	struct statfs system;

	if (fd < 0 || fstat(fd, &status))
		return false;
	return status.st_ino == file->inode ||
	       (has_same_path && !fstatfs(fd, &system) && system.f_type == OVERLAYFS_SUPER_MAGIC);
}

// Since the event, the process may have mapped another file at the same place.
static int open_link(const char *link, const MappedFile *file)
{
	g_autofree char *target = g_file_read_link(link, NULL);
	if (!target)
		return -1;
	strip_deleted(target);
	auto_fd fd = reopen_if_regular(open(link, O_PATH | O_CLOEXEC));
	return is_same_inode(fd, file, g_str_has_suffix(target, file->path)) ? fd_steal(&fd) : -1;
}

// The links are named by exact range, and a loader trims its first mapping of a file.
static int open_through_proc(const MappedFile *file)
{
	g_autofree char *directory = g_strdup_printf("/proc/%u/map_files", file->tid);
	g_autofree char *exact = g_strdup_printf("%s/%" PRIx64 "-%" PRIx64, directory, file->start,
						 file->end);
	int fd = open_link(exact, file);
	if (fd >= 0)
		return fd;

	g_autoptr(GDir) links = g_dir_open(directory, 0, NULL);
	for (const char *name; links && (name = g_dir_read_name(links));) {
		char *dash;
		uint64_t start = g_ascii_strtoull(name, &dash, 16);
		if (start <= file->start && file->start < g_ascii_strtoull(dash + 1, NULL, 16)) {
			g_autofree char *link = g_build_filename(directory, name, NULL);
			return open_link(link, file);
		}
	}
	return -1;
}

uint32_t mount_namespace_of(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/ns/mnt", pid);
	struct stat status;
	return stat(path, &status) ? 0 : status.st_ino;
}

static bool is_in_namespace(uint32_t pid, uint32_t mount_ns)
{
	return mount_ns && mount_namespace_of(pid) == mount_ns;
}

// A time in the future is from before the clock was set back.
static bool changed_since(const struct stat *status, int64_t time_ns)
{
	int64_t changed_ns = status->st_ctim.tv_sec * SECOND + status->st_ctim.tv_nsec;
	return changed_ns > time_ns && changed_ns <= clock_ns(CLOCK_REALTIME);
}

// A file that changed after the mapping was made may be a new one with a reused inode number.
static int open_by_path(const MappedFile *file, uint32_t pid)
{
	auto_fd fd = open_in_root_of(pid, file->path);
	struct stat status;

	if (!is_same_inode(fd, file, is_in_namespace(pid, file->mount_ns)) || fstat(fd, &status) ||
	    changed_since(&status, file->mapped_ns))
		return -1;
	return fd_steal(&fd);
}

int open_mapped(const MappedFile *file)
{
	const uint32_t viewpoints[] = { file->tid, file->neighbour, getpid() };
	int fd = open_through_proc(file);

	for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(viewpoints); i++)
		if (i != 2 || !file->mount_ns || is_in_namespace(viewpoints[i], file->mount_ns))
			fd = open_by_path(file, viewpoints[i]);
	return fd;
}

// Whether every directory above the file lets that user through. Where the path is of another
// mount namespace and leads nowhere here, only the file's own rights count.
static bool can_reach(int fd, uint32_t uid)
{
	g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autofree char *path = g_file_read_link(self, NULL);
	struct stat status;

	for (char *slash; path && (slash = strrchr(path, '/')) && slash != path;) {
		*slash = '\0';
		if (!stat(path, &status) && status.st_uid != uid && !(status.st_mode & S_IXOTH))
			return false;
	}
	return path;
}

// The path comes from the binary, so its owner could name any file to have it parsed.
int open_for_owner(uint32_t pid, uint32_t owner, const char *path)
{
	const uint32_t viewpoints[] = { pid, getpid() };

	for (size_t i = 0; i < G_N_ELEMENTS(viewpoints); i++) {
		g_autofree char *root = g_strdup_printf("/proc/%u/root", viewpoints[i]);
		auto_fd fd = open_beneath(root, path);
		struct stat status;
		if (fd >= 0 && !fstat(fd, &status) &&
		    (!owner || status.st_uid == owner ||
		     (status.st_mode & S_IROTH && can_reach(fd, owner))))
			return fd_steal(&fd);
	}
	return -1;
}
