#include "store/repair/page_scan.h"

#include "base/clock.h"
#include "base/fd.h"
#include "store/file/wal.h"

#include <fcntl.h>
#include <sys/stat.h>

#define TABLE_LEAF 13
#define LEAF_HEADER_BYTES 8
#define LINK_BYTES 4
#define FIRST_BLOB_TYPE 12
// A history has pages that say, in 5 bytes each, what the following pages are for.
#define MAP_ENTRY_BYTES 5
#define MAP_STEP (HISTORY_PAGE_BYTES / MAP_ENTRY_BYTES + 1)
#define FREE_PAGE 2
#define SAMPLED_BYTES (2u << 20)
#define READS_OF_EACH_BYTE 8

struct Pages {
	int fd;
	Wal wal;
	uint32_t page_bytes;
	uint32_t in_file, count; // of pages; the log can have later ones
	bool (*is_wanted)(const PageRow *row);
	guint sampled_rows;
	uint64_t allowance; // bytes of blobs that may still be read
};

static void read_version(const Pages *pages, uint32_t number, off_t earlier_at, uint8_t *bytes)
{
	off_t in_log = earlier_at ?: (off_t)idmap_get(pages->wal.offsets, number);
	ssize_t got = pread(in_log ? pages->wal.fd : pages->fd, bytes, pages->page_bytes,
			    in_log ?: ((off_t)number - 1) * pages->page_bytes);

	memset(bytes + MAX(got, 0), 0, pages->page_bytes - MAX(got, 0));
}

static void read_page(const Pages *pages, uint32_t number, uint8_t *bytes)
{
	read_version(pages, number, 0, bytes);
}

static uint32_t map_page_of(uint32_t number)
{
	return (number - 2) / MAP_STEP * MAP_STEP + 2;
}

static bool is_map_page(const Pages *pages, uint32_t number)
{
	return pages->page_bytes == HISTORY_PAGE_BYTES && number == map_page_of(number);
}

// A free page can still hold rows that were deleted.
static bool is_free(const Pages *pages, uint32_t number)
{
	uint8_t map[HISTORY_PAGE_BYTES];

	if (pages->page_bytes != HISTORY_PAGE_BYTES || is_map_page(pages, number))
		return false;
	read_page(pages, map_page_of(number), map);
	const uint8_t *entry = map + (size_t)(number - map_page_of(number) - 1) * MAP_ENTRY_BYTES;
	return entry[0] == FREE_PAGE && !big_endian(entry + 1, 4);
}

// Reads zeroes past the end, and goes on counting.
typedef struct {
	const uint8_t *bytes;
	uint64_t at, end;
} Reader;

static uint8_t read_byte(Reader *reader)
{
	return reader->at++ < reader->end ? reader->bytes[reader->at - 1] : 0;
}

static uint64_t read_varint(Reader *reader)
{
	uint64_t value = 0;

	for (int i = 0; i < 8; i++) {
		uint8_t byte = read_byte(reader);
		value = value << 7 | (byte & 0x7f);
		if (byte < 0x80)
			return value;
	}
	return value << 8 | read_byte(reader);
}

static bool read_value(Reader *reader, uint64_t type, PageRow *row)
{
	static const int sizes[] = { -1, 1, 2, 3, 4, 6, 8, -1, 0, 0 };

	if (type >= FIRST_BLOB_TYPE) {
		if (type % 2 || type > INT32_MAX || row->blob_count == MAX_ROW_BLOBS)
			return false;
		row->blob_bytes[row->blob_count++] = (type - FIRST_BLOB_TYPE) / 2;
		return true;
	}
	if (type >= G_N_ELEMENTS(sizes) || sizes[type] < 0 || row->blob_count ||
	    row->number_count == MAX_ROW_NUMBERS)
		return false;
	uint64_t value = sizes[type] ? (uint64_t)(int8_t)read_byte(reader) : type % 2;
	for (int i = 1; i < sizes[type]; i++)
		value = value << 8 | read_byte(reader);
	row->numbers[row->number_count++] = (int64_t)value;
	return true;
}

// How much of a row is in its leaf.
static uint64_t local_part(uint64_t bytes, uint32_t page_bytes)
{
	uint32_t most = page_bytes - 35, least = (page_bytes - 12) * 32 / 255 - 23;
	uint64_t even = least + (bytes - least) % (page_bytes - LINK_BYTES);

	return bytes <= most ? bytes : even <= most ? even : least;
}

static bool read_cell(Reader types, PageRow *row)
{
	uint64_t bytes = read_varint(&types);
	row->id = (int64_t)read_varint(&types);
	uint64_t start = types.at, end = start + local_part(bytes, types.end);
	uint64_t header_bytes = read_varint(&types);
	bool overflows = end - start < bytes;

	if (end + (overflows ? LINK_BYTES : 0) > types.end || header_bytes > end - start ||
	    read_varint(&types))
		return false;
	Reader values = { types.bytes, start + header_bytes, end };
	while (types.at < start + header_bytes)
		if (!read_value(&values, read_varint(&types), row))
			return false;
	row->offset = values.at;
	row->local_bytes = end - values.at;
	row->next_page = overflows ? big_endian(types.bytes + end, LINK_BYTES) : 0;
	return values.at <= end &&
	       values.at - start + row->blob_bytes[0] + row->blob_bytes[1] == bytes;
}

static void add_rows(const Pages *pages, uint32_t number, off_t earlier_at, GArray *rows)
{
	uint8_t page[RECORDING_PAGE_BYTES];

	read_version(pages, number, earlier_at, page);
	if (page[0] != TABLE_LEAF || (!earlier_at && is_free(pages, number)))
		return;
	// No wanted row is smaller than 16 bytes.
	size_t cells = MIN(big_endian(page + 3, 2), pages->page_bytes / 16);
	for (size_t i = 0; i < cells; i++) {
		Reader cell = { page, big_endian(page + LEAF_HEADER_BYTES + 2 * i, 2),
				pages->page_bytes };
		PageRow row = { .page = number, .earlier_at = earlier_at };
		if (read_cell(cell, &row) && pages->is_wanted(&row))
			g_array_append_val(rows, row);
	}
}

// The first page is the schema's.
static GArray *find_rows(const Pages *pages, uint32_t last)
{
	g_autoptr(GList) logged = g_hash_table_get_keys(pages->wal.offsets);
	GArray *rows = array_new(PageRow);

	for (uint32_t number = 2; number <= MIN(last, pages->in_file); number++)
		add_rows(pages, number, 0, rows);
	for (GList *key = logged; key; key = key->next) {
		uint32_t number = GPOINTER_TO_UINT(key->data);
		if (number > MAX(pages->in_file, 1) && number <= last)
			add_rows(pages, number, 0, rows);
	}
	return rows;
}

static Pages *open_as(const char *path, bool (*is_wanted)(const PageRow *), uint32_t page_bytes)
{
	auto_fd fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
		return NULL;
	Pages *pages = g_new(Pages, 1);
	*pages = (Pages){ fd_steal(&fd), wal_open(path, page_bytes), page_bytes,
			  .is_wanted = is_wanted };
	pages->in_file = MIN((status.st_size + page_bytes - 1) / page_bytes, INT32_MAX);
	uint64_t in_log = g_hash_table_size(pages->wal.offsets);
	pages->count = MAX(pages->in_file, pages->wal.last_page);
	pages->allowance = READS_OF_EACH_BYTE * (pages->in_file + in_log) * page_bytes;
	g_autoptr(GArray) sample = find_rows(pages, SAMPLED_BYTES / page_bytes);
	pages->sampled_rows = sample->len;
	return pages;
}

// The right size of page is the one that finds more rows.
Pages *pages_open(const char *path, bool (*is_wanted)(const PageRow *row))
{
	g_autoptr(Pages) small = open_as(path, is_wanted, HISTORY_PAGE_BYTES);
	g_autoptr(Pages) large = open_as(path, is_wanted, RECORDING_PAGE_BYTES);

	return small && large && large->sampled_rows > small->sampled_rows ?
		       g_steal_pointer(&large) :
		       g_steal_pointer(&small);
}

void pages_close(Pages *pages)
{
	fd_clear(&pages->fd);
	wal_clear(&pages->wal);
	g_free(pages);
}

bool pages_have_rows(const Pages *pages)
{
	return pages->sampled_rows;
}

GArray *pages_find_rows(Pages *pages)
{
	GArray *rows = find_rows(pages, pages->count);

	array_each(const int64_t, at, pages->wal.earlier)
		add_rows(pages, 0, *at, rows);
	return rows;
}

// A chain mostly runs through the file in order, which is the best guess after a damaged link.
static uint32_t next_in_chain(const Pages *pages, uint32_t number, const uint8_t *page)
{
	uint32_t link = big_endian(page, LINK_BYTES);

	return link > 1 && link <= pages->count ? link :
						  number + 1 + is_map_page(pages, number + 1);
}

GBytes *pages_read_blobs(Pages *pages, const PageRow *row)
{
	size_t size = (size_t)row->blob_bytes[0] + row->blob_bytes[1];
	size_t step = pages->page_bytes - LINK_BYTES;
	uint8_t page[RECORDING_PAGE_BYTES];

	if (size > pages->allowance)
		return NULL;
	pages->allowance -= size;
	uint8_t *bytes = g_malloc(size + 1);
	read_version(pages, row->page, row->earlier_at, page);
	memcpy(bytes, page + row->offset, row->local_bytes);
	uint32_t number = row->next_page;
	for (size_t at = row->local_bytes; at < size; at += step) {
		read_page(pages, number, page);
		memcpy(bytes + at, page + LINK_BYTES, MIN(step, size - at));
		number = next_in_chain(pages, number, page);
	}
	return g_bytes_new_take(bytes, size);
}

static int64_t modified_ns(int fd)
{
	struct stat status;

	return fd < 0 || fstat(fd, &status) || !status.st_size ?
		       0 :
		       CLAMP(status.st_mtim.tv_sec, 0, UINT32_MAX) * SECOND +
			       status.st_mtim.tv_nsec;
}

int64_t pages_modified_ns(const Pages *pages)
{
	return MAX(modified_ns(pages->fd), modified_ns(pages->wal.fd));
}
