#include "store/file/wal.h"

#include "base/fd.h"

#include <fcntl.h>

#define HEADER_BYTES 32
#define FRAME_HEADER_BYTES 24
// A power cut can leave the last transaction's end on the disk without its start.
#define COMMITS_AFTER_DAMAGE 2
#define MAX_PAGE (1u << 30)

typedef struct {
	uint32_t page;
	bool commits, is_verified;
	uint64_t salt; // changes whenever the log starts again from its beginning
} WalFrame;

typedef struct {
	uint32_t words[2];
} Checksum;

// The words are in the writer's byte order, which is ours.
static Checksum add_up(Checksum sum, const uint8_t *bytes, size_t count)
{
	for (size_t at = 0; at < count; at += sizeof(Checksum)) {
		Checksum next;
		memcpy(&next, bytes + at, sizeof(next));
		sum.words[0] += next.words[0] + sum.words[1];
		sum.words[1] += next.words[1] + sum.words[0];
	}
	return sum;
}

static Checksum stored_checksum(const uint8_t *bytes)
{
	return (Checksum){ { big_endian(bytes, 4), big_endian(bytes + 4, 4) } };
}

static bool matches(Checksum sum, const uint8_t *stored)
{
	return sum.words[0] == big_endian(stored, 4) && sum.words[1] == big_endian(stored + 4, 4);
}

static uint64_t salt_at(const uint8_t *bytes)
{
	return (uint64_t)big_endian(bytes, 4) << 32 | big_endian(bytes + 4, 4);
}

// Each checksum goes on from the stored one before it, so a frame can be verified on its own.
static GArray *read_frames(int fd, const uint8_t *header, uint32_t page_bytes)
{
	ssize_t size = FRAME_HEADER_BYTES + page_bytes;
	g_autofree uint8_t *bytes = g_malloc(size);
	GArray *frames = array_new(WalFrame);
	Checksum sum = stored_checksum(header + 24);

	while (pread(fd, bytes, size, HEADER_BYTES + frames->len * size) == size) {
		sum = add_up(add_up(sum, bytes, 8), bytes + FRAME_HEADER_BYTES, page_bytes);
		WalFrame frame = { big_endian(bytes, 4), big_endian(bytes + 4, 4),
				   matches(sum, bytes + 16), salt_at(bytes + 8) };
		frame.is_verified &= frame.page && frame.page < MAX_PAGE;
		g_array_append_val(frames, frame);
		sum = stored_checksum(bytes + 16);
	}
	return frames;
}

// Frames of earlier rounds lie behind the current ones.
static uint64_t first_salt(const GArray *frames)
{
	array_each(const WalFrame, frame, frames)
		if (frame->is_verified)
			return frame->salt;
	return 0;
}

static void index_frames(Wal *wal, const GArray *frames, const uint8_t *header, uint32_t page_bytes)
{
	bool is_whole = header[0] && matches(add_up((Checksum){}, header, 24), header + 24);
	uint64_t salt = is_whole ? salt_at(header + 16) : first_salt(frames);
	const WalFrame *all = (const WalFrame *)frames->data;
	guint whole_end = 0, end = 0, later_commits = 0;

	for (guint i = 0; i < frames->len; i++) {
		bool is_good = all[i].is_verified && all[i].salt == salt;
		is_whole &= is_good;
		if (is_good && all[i].commits) {
			end = i + 1;
			whole_end = is_whole ? end : whole_end;
			later_commits += !is_whole;
		}
	}
	wal->is_broken = later_commits >= COMMITS_AFTER_DAMAGE;
	for (guint i = 0; i < (wal->is_broken ? end : whole_end); i++) {
		bool follows_damage = i && all[i - 1].salt != salt && all[i].page < MAX_PAGE;
		if (all[i].salt != salt || !(all[i].is_verified || follows_damage))
			continue;
		uint64_t end_offset = HEADER_BYTES +
				      (uint64_t)(i + 1) * (FRAME_HEADER_BYTES + page_bytes);
		int64_t earlier = (int64_t)idmap_get(wal->offsets, all[i].page);
		if (earlier && wal->is_broken)
			g_array_append_val(wal->earlier, earlier);
		g_hash_table_insert(wal->offsets, ID(all[i].page), ID(end_offset - page_bytes));
		wal->last_page = MAX(wal->last_page, all[i].page);
	}
}

Wal wal_open(const char *path, uint32_t page_bytes)
{
	g_autofree char *real = realpath(path, NULL); // The log lies beside a link's target.
	g_autofree char *name = g_strconcat(real ?: path, "-wal", NULL);
	Wal wal = { open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK), idmap_new(NULL),
		    array_new(int64_t) };
	uint8_t header[HEADER_BYTES], again[HEADER_BYTES];

	if (wal.fd < 0 || pread(wal.fd, header, sizeof(header), 0) != sizeof(header))
		return wal;
	g_autoptr(GArray) frames = read_frames(wal.fd, header, page_bytes);
	// A running daemon may have started the log again meanwhile.
	if (pread(wal.fd, again, sizeof(again), 0) == sizeof(again) &&
	    !memcmp(header, again, sizeof(header)))
		index_frames(&wal, frames, header, page_bytes);
	return wal;
}

void wal_clear(Wal *wal)
{
	fd_clear(&wal->fd);
	g_clear_pointer(&wal->offsets, g_hash_table_unref);
	g_clear_pointer(&wal->earlier, g_array_unref);
}
