#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "proc/files.h"
#include "runtime/jit/jit.h"
#include "runtime/jit/parse.h"
#include "runtime/runtime_workers.h"

#include <sys/stat.h>

#define PIECE_BYTES (1u << 20)
#define PIECES_AT_ONCE 8
#define TAIL_BYTES 64
// A file that has grown past this is read slowly, since a sparse one costs its owner nothing.
#define LARGE_FILE_BYTES (1LL << 30)
// Also for a process that makes code but has no file of names, so far.
#define SLOW_INTERVAL_NS (500 * MILLISECOND)

typedef struct {
	int64_t offset;
	uint8_t tail[TAIL_BYTES]; // the last bytes read; if they change, the file is a new one
	JitParser *parser;	  // NULL at offset 0
} JitFile;

typedef struct {
	Binary *dump;
	JitFile files[JIT_FORMATS];
	int64_t next_read_ns;
} JitProcess;

// With no file, it is for the perf map.
typedef struct {
	uint32_t tid, uid;
	int64_t start_ns; // of the process, in Unix time
	int64_t offset;
} PieceRequest;

typedef enum { PIECE_LAST, PIECE_MORE, PIECE_FAILED } PieceResult;

// A runtime maps its dump as code, so that profilers hear of it.
static bool is_dump(const struct map_record *map)
{
	return map->binary && g_pattern_match_simple("jit-*.dump", text_basename(map->path));
}

bool jit_matches(const struct map_record *map)
{
	return map->binary ? g_str_has_prefix(map->path, "/memfd:") || is_dump(map) :
			     strcmp(map->path, "[vsyscall]") != 0;
}

static void rewind_file(JitFile *file)
{
	g_free(file->parser);
	*file = (JitFile){};
}

void *jit_attach(void *state, const struct map_record *map)
{
	JitProcess *process = state ?: g_new0(JitProcess, 1);

	if (is_dump(map)) {
		g_clear_pointer(&process->dump, binary_unref);
		process->dump = binary_ref(map->binary);
		rewind_file(&process->files[JIT_DUMP]);
	}
	return process;
}

// The files are named by pid, so a child has its own.
void *jit_fork(const void *state)
{
	return g_new0(JitProcess, 1);
}

void jit_detach(void *state)
{
	JitProcess *process = state;

	g_clear_pointer(&process->dump, binary_unref);
	for (JitFormat format = 0; format < JIT_FORMATS; format++)
		rewind_file(&process->files[format]);
	g_free(process);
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
	return fd_steal(&fd);
}

void jit_fetch(const void *request, int fd, GByteArray *fetched)
{
	const PieceRequest *piece = request;
	auto_fd perf_map = fd < 0 ? open_perf_map(piece->tid, piece->uid, piece->start_ns) : -1;

	if (fd < 0 && perf_map < 0)
		return;
	g_byte_array_set_size(fetched, PIECE_BYTES);
	ssize_t got = pread(MAX(fd, perf_map), fetched->data, PIECE_BYTES, piece->offset);
	g_byte_array_set_size(fetched, MAX(got, 0));
}

// The request is a JitParser. The answer is that parser as it is afterwards, and then the changes.
void jit_decode(const void *request, Bytes fetched, GByteArray *decoded)
{
	JitParser parser = *(const JitParser *)request;

	g_byte_array_set_size(decoded, sizeof(parser));
	jit_parse(&parser, fetched, decoded);
	memcpy(decoded->data, &parser, sizeof(parser));
}

static bool send_names(const RuntimeContext *context, uint32_t pid, JitParser *parser, Bytes fresh)
{
	g_autoptr(GBytes) decoded = runtime_decode(context, BYTES_OF(parser), fresh);

	if (!decoded || g_bytes_get_size(decoded) < sizeof(*parser))
		return false;
	memcpy(parser, bytes_in(decoded).data, sizeof(*parser));
	runtime_emit(context, RECORD_CODE_RANGES, pid,
		     bytes_from(bytes_in(decoded), sizeof(*parser)));
	return true;
}

static PieceResult read_piece(JitProcess *process, const RuntimeContext *context,
			      const struct identity *who, JitFormat format)
{
	JitFile *file = &process->files[format];
	size_t overlap = MIN(file->offset, TAIL_BYTES);
	PieceRequest request = { who->tid, who->uid,
				 clock_ns(CLOCK_REALTIME) - monotonic_ns() + context->start_ns,
				 file->offset - (int64_t)overlap };
	g_autoptr(GBytes) fetched = runtime_fetch(context, BYTES_OF(&request),
						  format == JIT_DUMP ? process->dump->fd : -1);
	if (!fetched)
		return PIECE_LAST;

	Bytes bytes = bytes_in(fetched), fresh = bytes_from(bytes, overlap);
	if (bytes.size < overlap || memcmp(bytes.data, file->tail, overlap) != 0) {
		rewind_file(file);
		return PIECE_MORE;
	}
	if (!file->parser)
		file->parser = g_memdup2(&(JitParser){ format }, sizeof(JitParser));
	if (fresh.size && !send_names(context, who->pid, file->parser, fresh))
		return PIECE_FAILED;
	file->offset += (int64_t)fresh.size;
	overlap = MIN(file->offset, TAIL_BYTES);
	memcpy(file->tail, bytes.data + bytes.size - overlap, overlap);
	return bytes.size == PIECE_BYTES ? PIECE_MORE : PIECE_LAST;
}

// Returns whether the file may be read again at once.
static bool read_file(JitProcess *process, const RuntimeContext *context,
		      const struct identity *who, JitFormat format)
{
	PieceResult result = PIECE_MORE;

	for (int pieces = 0; pieces < PIECES_AT_ONCE && result == PIECE_MORE; pieces++)
		result = read_piece(process, context, who, format);
	return result != PIECE_FAILED && process->files[format].offset <= LARGE_FILE_BYTES;
}

// Whatever code an event ran in was announced before the event, so a read after it finds that.
void jit_update(void *state, const RuntimeContext *context, const struct event *event)
{
	JitProcess *process = state;

	if ((int64_t)event->head.time_ns < process->next_read_ns)
		return;
	int64_t now_ns = monotonic_ns();
	bool is_cheap = read_file(process, context, &event->who, JIT_PERF_MAP);
	if (process->dump && process->dump->fd >= 0)
		is_cheap &= read_file(process, context, &event->who, JIT_DUMP);
	bool has_names = process->files[JIT_PERF_MAP].offset || process->dump;
	process->next_read_ns = now_ns + (has_names && is_cheap ? 0 : SLOW_INTERVAL_NS);
}
