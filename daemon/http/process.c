#include "http/process.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/intern.h"

#include <string.h>
#include <sys/stat.h>

#define MAX_ARGUMENT_BYTES 65536

static int compare_descending(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)b, *(const pid_t *)a);
}

GArray *processes_of(uint32_t uid)
{
	g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
	GArray *pids = array_new(pid_t);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *path = g_strconcat("/proc/", name, NULL);
		pid_t pid = (pid_t)g_ascii_strtoull(name, NULL, 10);
		struct stat status;
		if (pid && (uid == ANY_USER || (!stat(path, &status) && status.st_uid == uid)))
			g_array_append_val(pids, pid);
	}
	g_array_sort(pids, compare_descending);
	return pids;
}

GHashTable *process_files(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	if (!folder)
		return NULL;

	GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (const char *name; (name = g_dir_read_name(folder));) {
		g_autofree char *link = g_build_filename(path, name, NULL);
		char *target = g_file_read_link(link, NULL);
		if (target)
			g_hash_table_add(files, target);
	}
	return files;
}

char *process_input(pid_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/fd/0", pid);
	return g_file_read_link(link, NULL);
}

char *socket_file_name(uint64_t inode)
{
	return g_strdup_printf("socket:[%" G_GUINT64_FORMAT "]", inode);
}

static FILE *open_entry(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	return fopen(path, "re");
}

char **process_arguments(pid_t pid)
{
	g_autoptr(FILE) file = open_entry(pid, "cmdline");
	g_autofree char *text = g_malloc0(MAX_ARGUMENT_BYTES + 1);
	size_t size = file ? fread(text, 1, MAX_ARGUMENT_BYTES, file) : 0;
	GPtrArray *words = g_ptr_array_new();

	for (size_t at = 0; at < size; at += strlen(text + at) + 1)
		g_ptr_array_add(words, g_strdup(text + at));
	g_ptr_array_add(words, NULL);
	return (char **)g_ptr_array_free(words, FALSE);
}

bool process_is_graphical(pid_t pid)
{
	g_autoptr(FILE) maps = open_entry(pid, "maps");
	char line[PATH_MAX];

	while (maps && fgets(line, sizeof(line), maps))
		if (strstr(line, "/libxcb.so") || strstr(line, "/libwayland-client.so"))
			return true;
	return false;
}

bool process_start(pid_t pid, ProcessStart *start)
{
	enum { PARENT = 2, START_TICKS = 20 }; // counted from the bracket that ends the name
	g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
	g_autofree char *text = NULL;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return false;
	g_auto(GStrv) fields = g_strsplit(strrchr(text, ')') ?: "", " ", 0);
	if (g_strv_length(fields) <= START_TICKS)
		return false;
	int64_t ticks = g_ascii_strtoll(fields[START_TICKS], NULL, 10);
	*start = (ProcessStart){
		(pid_t)g_ascii_strtoll(fields[PARENT], NULL, 10),
		clock_ns(CLOCK_BOOTTIME) - ticks * (SECOND / sysconf(_SC_CLK_TCK)),
	};
	return true;
}
