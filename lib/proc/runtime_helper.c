#include "proc/runtime_helper.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/worker.h"
#include "proc/files.h"
#include "python.h"

#include <sys/stat.h>

#define MAX_TEXT_LENGTH 16384 // as much as is read
#define MAX_TEXT_BYTES 4096   // and kept
#define MAX_LINES_BYTES 16384

// Chooses the thread, too.
static struct python_layout layout_from(GVariant *args)
{
	g_autoptr(GVariant) bytes = g_variant_get_child_value(args, 1);
	struct python_layout layout = {};

	guint32 tid;

	g_variant_get_child(args, 0, "u", &tid);
	remote_choose(tid);
	if (g_variant_get_size(bytes) == sizeof(layout))
		g_variant_store(bytes, &layout);
	return layout;
}

static GVariant *walk_python(GVariant *args, int fd, int *reply_fd)
{
	struct python_layout layout = layout_from(args);
	struct python_stack stack = {};
	guint64 thread_pointer;

	g_variant_get_child(args, 2, "t", &thread_pointer);
	python_walk(&(struct python_walk){ &layout, &stack }, thread_pointer);
	return bytes_value(&stack, sizeof(stack));
}

// A compact string: its length, a word that gives the width of a character, and then its text.
// NULL if it cannot be read.
static char *read_text(const struct python_layout *layout, uint64_t address)
{
	enum { LENGTH = 16, STATE = 32, COMPACT = 1 << 5, ASCII = 1 << 6 };
	uint8_t head[STATE + 8], text[4 * MAX_TEXT_LENGTH];

	if (!remote_read(head, sizeof(head), address))
		return NULL;
	size_t width = MIN(head[STATE] >> 2 & 7, 4),
	       length = MIN(bytes_u64((Bytes){ head, sizeof(head) }, LENGTH), MAX_TEXT_LENGTH);
	size_t extra = head[STATE] & ASCII ? 0 : layout->minor < 12 ? 24 : 16;
	if (!(head[STATE] & COMPACT) || !width)
		return g_strdup("");
	if (!remote_read(text, length * width, address + layout->text_start + extra))
		return NULL;
	g_autoptr(GString) utf8 = g_string_new(NULL);
	for (size_t i = 0; i < length; i++) {
		gunichar c = bytes_number((Bytes){ text, length * width }, i * width, width);
		g_string_append_unichar(utf8, c && g_unichar_validate(c) ? c : 0xfffd);
	}
	return text_bounded(utf8->str, utf8->len, MAX_TEXT_BYTES);
}

// NULL if it cannot be read. Code beyond MAX_LINES_BYTES has no line.
static GVariant *read_lines(uint64_t address)
{
	enum { SIZE = 16, DATA = 32 };
	uint8_t table[MAX_LINES_BYTES];
	uint64_t size;

	if (!remote_read(&size, sizeof(size), address + SIZE))
		return NULL;
	size = MIN(size, sizeof(table));
	return remote_read(table, size, address + DATA) ? bytes_value(table, size) : NULL;
}

// A freed object keeps its fields, but its count is 0 or has become a link in a free list.
static bool is_same_code(const struct python_layout *layout, struct python_stack *room,
			 uint64_t code, uint64_t fingerprint)
{
	if (!remote_read(room->scratch, PYTHON_OBJECT_BYTES, code))
		return false;
	uint64_t count = PYTHON_FIELD(room, 0);
	return count && (count >> 32 < 0x1000 || count >> 32 > 0xffff) &&
	       python_fingerprint(layout, room) == fingerprint;
}

static GVariant *read_code(GVariant *args, int fd, int *reply_fd)
{
	struct python_layout layout = layout_from(args);
	struct python_stack room = {};
	guint64 code, fingerprint;

	g_variant_get(args, "(u@aytt)", NULL, NULL, &code, &fingerprint);
	bool is_alive = is_same_code(&layout, &room, code, fingerprint);
	g_autofree char *name = read_text(&layout, PYTHON_FIELD(&room, layout.code_name));
	g_autofree char *file = read_text(&layout, PYTHON_FIELD(&room, layout.code_file));
	GVariant *lines = read_lines(PYTHON_FIELD(&room, layout.code_lines));
	uint32_t first_line = bytes_u32((Bytes){ room.scratch, sizeof(room.scratch) },
					layout.code_first_line);

	is_alive = is_alive && name && file && lines &&
		   is_same_code(&layout, &room, code, fingerprint);
	return g_variant_new("(u@ayss)", first_line, lines ?: bytes_value("", 0),
			     is_alive ? name : "", file ?: "");
}

// Under the pid that the process itself knows, and in its own root. One that belongs to someone
// else, or is left from an earlier process with that pid, would give wrong names.
static int open_perf_map(uint32_t tid, uint32_t uid, int64_t start_ns)
{
	g_autoptr(GString) status = read_proc(tid, "status", 1 << 20);
	char *line = status ? strstr(status->str, "\nNStgid:") : NULL;
	if (!line)
		return -1;

	line[1 + strcspn(line + 1, "\n")] = '\0';
	g_autofree char *root = g_strdup_printf("/proc/%u/root", tid);
	g_autofree char *path = g_strdup_printf("/tmp/perf-%s.map", strrchr(line, '\t') + 1);
	auto_fd fd = open_beneath(root, path);
	struct stat file;
	if (fd < 0 || fstat(fd, &file) ||
	    (file.st_uid != uid && (file.st_uid || !(file.st_mode & S_IROTH))) ||
	    file.st_mtim.tv_sec * SECOND + file.st_mtim.tv_nsec < start_ns - 20 * MILLISECOND)
		return -1;
	return g_steal_fd(&fd);
}

static GVariant *read_jit(GVariant *args, int given, int *reply_fd)
{
	g_autofree char *bytes = g_malloc(JIT_READ_BYTES);
	guint32 tid, uid;
	gint64 start_ns, offset;

	g_variant_get(args, "(uuxx)", &tid, &uid, &start_ns, &offset);
	auto_fd fd = given >= 0 ? given : open_perf_map(tid, uid, start_ns);
	ssize_t got = fd < 0 ? 0 : pread(fd, bytes, JIT_READ_BYTES, offset);
	return bytes_value(bytes, MAX(got, 0));
}

void runtime_helper_main(void)
{
	static const Handler handlers[] = {
		[RUNTIME_WALK_PYTHON] = { "(uayt)", walk_python },
		[RUNTIME_READ_CODE] = { "(uaytt)", read_code },
		[RUNTIME_READ_JIT] = { "(uuxx)", read_jit },
	};

	if (chdir("/"))
		_exit(1);
	worker_serve(handlers, G_N_ELEMENTS(handlers));
}
