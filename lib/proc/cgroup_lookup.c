#include "proc/cgroup_lookup.h"

#include "base/fd.h"
#include "proc/files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#define FILEID_KERNFS 0xfe
#define MAX_FILE_BYTES 65536

static const char *unified_mount(void)
{
	static const char *const places[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };
	struct statfs system;

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		if (!statfs(places[i], &system) && system.f_type == CGROUP2_SUPER_MAGIC)
			return places[i];
	return NULL;
}

// A cgroup's id is its file handle, so this works after the process has moved or exited.
static char *path_by_handle(const char *mount, uint64_t id)
{
	g_autofree struct file_handle *handle = g_malloc(sizeof(*handle) + sizeof(id));
	auto_fd root = open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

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

static char *path_by_process(const char *mount, uint64_t id, uint32_t tid)
{
	g_autoptr(GString) text = read_proc(tid, "cgroup", MAX_FILE_BYTES);
	g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", 0);

	for (char **line = lines; *line; line++) {
		if (!g_str_has_prefix(*line, "0::"))
			continue;
		g_autofree char *directory = g_strconcat(mount ?: "", *line + 3, NULL);
		struct stat status;
		// Trust it unless we can see that the thread has moved on.
		if (!mount || stat(directory, &status) || status.st_ino == id)
			return g_strdup(*line + 3);
	}
	return NULL;
}

char *cgroup_path(uint64_t id, uint32_t tid)
{
	const char *mount = unified_mount();
	return (mount ? path_by_handle(mount, id) : NULL) ?: path_by_process(mount, id, tid);
}

// Cgroups that have been removed are judged by the nearest one above them.
bool cgroup_is_named_by_root(const char *path, const char *name)
{
	g_autofree char *directory = g_strconcat(unified_mount() ?: "/sys/fs/cgroup", path, NULL);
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
