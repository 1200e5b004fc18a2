#include "proc/host_helper.h"

#include "base/fd.h"
#include "base/worker.h"
#include "proc/cgroup_lookup.h"
#include "proc/cgroup_path.h"
#include "proc/containers.h"
#include "proc/download.h"
#include "proc/files.h"
#include "proc/holders.h"
#include "proc/host.h"
#include "proc/moved_text.h"
#include "proc/mutex.h"
#include "proc/remote.h"
#include "stack.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_MAPS_BYTES (32u << 20)

static uint64_t number_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);
	return at ? g_ascii_strtoull(at + strlen(key), NULL, 10) : 0;
}

// schedstat counts each time the thread gets a CPU. Without it, only a thread that is still
// asleep can be told to have stayed so.
static bool has_run(uint32_t tid, uint32_t runs, uint32_t switches)
{
	g_autoptr(GString) text = read_proc(tid, runs ? "schedstat" : "status", 1 << 20);
	if (!text || !text->len)
		return true;
	if (runs)
		return (uint32_t)g_ascii_strtoull(strrchr(text->str, ' ') ?: "", NULL, 10) != runs;
	return strstr(text->str, "\nState:\tR") ||
	       (uint32_t)(number_after(text->str, "\nvoluntary_ctxt_switches:") +
			  number_after(text->str, "\nnonvoluntary_ctxt_switches:")) != switches;
}

// Plans and copies as BPF does for a thread that runs.
static GVariant *read_stack(GVariant *args, int fd, int *reply_fd)
{
	g_autoptr(GVariant) given = NULL;
	guint32 tid, runs, switches;
	struct stack stack;

	g_variant_get(args, "(u@ayuu)", &tid, &given, &runs, &switches);
	g_assert(g_variant_get_size(given) == sizeof(stack));
	g_variant_store(given, &stack);
	remote_choose(tid);
	copy_code(&stack, -1);
	bool capped = plan_regions(stack.regions, &stack.bounds);

	size_t size = sizeof(stack) + stack.regions[0].bytes + stack.regions[1].bytes;
	g_autofree char *record = memcpy(g_malloc0(size), &stack, sizeof(stack));
	char *to = record + sizeof(stack);
	for (int i = 0; i < 2; to += stack.regions[i++].bytes)
		remote_read(to, stack.regions[i].bytes, stack.regions[i].address);
	return g_variant_new("(bb@ay)", has_run(tid, runs, switches), capped,
			     bytes_value(record, size));
}

typedef struct {
	Range range;
	uint64_t device, inode;
	bool is_code;
	const char *path;
} Line;

// "7f2c4a1d5000-7f2c4a32b000 r-xp 00026000 fe:01 1311 /usr/lib/libc.so.6"
static Line parse_line(const char *text)
{
	uint64_t start, end, offset, major, minor, inode;
	char rights[5];
	int path = 0;

	// NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers
	if (sscanf(text,
		   "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %" SCNx64 ":%" SCNx64 " %" SCNu64 " %n",
		   &start, &end, rights, &offset, &major, &minor, &inode, &path) != 7)
		return (Line){ .path = "" };
	return (Line){
		{ start, end, offset }, major << 32 | minor, inode, rights[2] == 'x', text + path
	};
}

static void add_mappings(GVariantBuilder *mappings, char **lines, uint32_t tid, const char *exe)
{
	for (Line before = { .path = "" }, line; *lines; lines++, before = line) {
		line = parse_line(*lines);
		if (!line.is_code)
			continue;
		uint64_t offset;
		if ((!line.inode || g_str_has_prefix(line.path, "/anon_hugepage")) && *exe &&
		    !strcmp(before.path, exe) &&
		    find_moved_text(tid, before.range, line.range.start, &offset))
			line = (Line){ { line.range.start, line.range.end, offset },
				       before.device,
				       before.inode,
				       true,
				       exe };
		g_variant_builder_add(mappings, "(ttttt^ay)", line.range.start, line.range.end,
				      line.range.offset, line.device, line.inode, line.path);
	}
}

static GVariant *read_process(GVariant *args, int fd, int *reply_fd)
{
	GVariantBuilder mappings;
	guint32 tid;
	gboolean with_argv;

	g_variant_get(args, "(ub)", &tid, &with_argv);
	g_autoptr(GString) maps = read_proc(tid, "maps", MAX_MAPS_BYTES);
	g_auto(GStrv) lines = g_strsplit(maps ? maps->str : "", "\n", 0);
	g_autofree char *link = g_strdup_printf("/proc/%u/exe", tid);
	g_autofree char *exe = g_file_read_link(link, NULL) ?: g_strdup("");
	g_autoptr(GString) argv = with_argv ? read_proc(tid, "cmdline", ARGV_BYTES) : NULL;

	g_variant_builder_init(&mappings, G_VARIANT_TYPE("a" MAPPING_TYPE));
	add_mappings(&mappings, lines, tid, exe);
	strip_deleted(exe);
	return g_variant_new("(^ay@aya" MAPPING_TYPE ")", exe,
			     bytes_value(argv ? argv->str : "", argv ? argv->len : 0), &mappings);
}

static GVariant *serve_open_mapped(GVariant *args, int fd, int *reply_fd)
{
	MappedFile file;

	g_variant_get(args, "(uuutttx^&ay)", &file.tid, &file.neighbour, &file.mount_ns,
		      &file.start, &file.end, &file.inode, &file.mapped_ns, &file.path);
	*reply_fd = open_mapped(&file);
	return g_variant_new("()");
}

static GVariant *serve_open_debug(GVariant *args, int fd, int *reply_fd)
{
	guint32 pid, owner;
	const char *path;

	g_variant_get(args, "(uu^&ay)", &pid, &owner, &path);
	*reply_fd = open_for_owner(pid, owner, path);
	return g_variant_new("()");
}

static GVariant *read_cgroup(GVariant *args, int fd, int *reply_fd)
{
	guint64 id;
	guint32 tid;

	g_variant_get(args, "(tu)", &id, &tid);
	g_autofree char *path = cgroup_path(id, tid);
	g_autofree char *container = path ? cgroup_container(path) : NULL;
	g_autoptr(GString) text = g_string_new(path);
	if (container && cgroup_is_named_by_root(id, path, container))
		container_append_fields(text, host_root(), container);
	return bytes_value(text->str, text->len);
}

static GVariant *read_owner(GVariant *args, int fd, int *reply_fd)
{
	guint32 tid;
	guint64 address;

	g_variant_get(args, "(ut)", &tid, &address);
	return g_variant_new_uint32(mutex_owner(tid, address));
}

static GVariant *find_holder(GVariant *args, int fd, int *reply_fd)
{
	guint32 pid, target, device;
	guint64 inode;
	gboolean writes;

	g_variant_get(args, "(uuutb)", &pid, &target, &device, &inode, &writes);
	return g_variant_new_uint32(target == TARGET_PIPE ? pipe_other_end(device, inode, writes) :
							    file_lock_holder(pid, device, inode));
}

static GVariant *serve_download(GVariant *args, int fd, int *reply_fd)
{
	auto_fd cancel_fd = fd;
	Download download = { .cancel_fd = cancel_fd };

	g_variant_get(args, "(^&ay&stu)", &download.urls, &download.build_id, &download.max_bytes,
		      &download.max_seconds);
	int result = download_debug_file(&download);
	*reply_fd = MAX(result, -1);
	return g_variant_new_uint16(MAX(-result, 0));
}

void helper_main(void)
{
	static const Handler handlers[] = {
		[HELPER_READ_STACK] = { "(uayuu)", read_stack },
		[HELPER_READ_PROCESS] = { "(ub)", read_process },
		[HELPER_OPEN_MAPPED] = { "(uuutttxay)", serve_open_mapped },
		[HELPER_OPEN_DEBUG] = { "(uuay)", serve_open_debug },
		[HELPER_READ_CGROUP] = { "(tu)", read_cgroup },
		[HELPER_READ_OWNER] = { "(ut)", read_owner },
		[HELPER_FIND_HOLDER] = { "(uuutb)", find_holder },
		[HELPER_DOWNLOAD] = { "(aystu)", serve_download },
	};

	host_join("cgroup");
	if (chdir("/"))
		_exit(1);
	worker_serve(handlers, G_N_ELEMENTS(handlers));
}
