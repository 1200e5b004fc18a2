#include "proc/cgroup_lookup.h"

#include "abi/records.h"
#include "base/fd.h"
#include "proc/files.h"
#include "proc/host.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define FILEID_KERNFS 0xfe
#define MAX_FILE_BYTES 65536

static const char *mount_for(uint64_t id)
{
	return id & CGROUP_V1 ? host_cgroups_v1() : host_cgroups();
}

static char *host_folder(const char *mount, const char *path)
{
	return g_build_filename(host_root(), mount, path, NULL);
}

// A cgroup's id is its file handle, so this works after the process has moved or exited.
static char *path_by_handle(const char *mount, uint64_t id)
{
	g_autofree struct file_handle *handle = g_malloc(sizeof(*handle) + sizeof(id));
	g_autofree char *top = host_folder(mount, NULL);
	auto_fd root = open(top, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));
	auto_fd directory = open_by_handle_at(root, handle, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", directory);
	g_autofree char *path = directory < 0 ? NULL : g_file_read_link(self, NULL);
	if (!path || !g_str_has_prefix(path, mount))
		return NULL;
	return g_strdup(path[strlen(mount)] ? path + strlen(mount) : "/");
}

// Lines read "0::PATH" for version 2, and such as "5:pids:PATH" for version 1.
static char *path_by_process(const char *mount, const char *controller, uint64_t id, uint32_t tid)
{
	g_autoptr(GString) text = read_proc(tid, "cgroup", MAX_FILE_BYTES);
	g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", 0);

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
		if (g_strv_length(fields) < 3 || !g_str_equal(fields[1], controller))
			continue;
		g_autofree char *directory = mount ? host_folder(mount, fields[2]) : NULL;
		struct stat status;
		// Trust it unless we can see that the thread has moved on.
		if (!mount || stat(directory, &status) || status.st_ino == id)
			return g_strdup(fields[2]);
	}
	return NULL;
}

char *cgroup_path(uint64_t id, uint32_t tid)
{
	const char *mount = mount_for(id);

	return (mount ? path_by_handle(mount, id & ~CGROUP_V1) : NULL) ?:
		       path_by_process(mount, id & CGROUP_V1 ? "pids" : "", id & ~CGROUP_V1, tid);
}

// Cgroups that have been removed are judged by the nearest one above them.
bool cgroup_is_named_by_root(uint64_t id, const char *path, const char *name)
{
	g_autofree char *directory = host_folder(mount_for(id) ?: "/sys/fs/cgroup", path);
	char *end = g_strrstr(directory, name);
	struct stat status;

	for (; end; end = strrchr(directory, '/')) {
		bool is_parent = *end == '/';
		*end = '\0';
		if (is_parent && !stat(directory, &status))
			return !status.st_uid;
	}
	return false;
}
