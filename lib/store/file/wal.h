// Reads SQLite's write-ahead log (https://sqlite.org/fileformat2.html#walformat) past damage.
// SQLite takes the first bad frame for the end, and drops all later ones without a word.
#pragma once
#include "base/intern.h"

#include <stdbool.h>

typedef struct {
	int fd;		     // -1 if there is no log
	GHashTable *offsets; // ID(page number) to where its latest committed contents are
	GArray *earlier;     // int64_t: where the contents that those replaced are, if the log is
			     // broken
	uint32_t last_page;
	bool is_broken; // transactions follow a bad frame
} Wal;

// path is the database's.
Wal wal_open(const char *path, uint32_t page_bytes);
void wal_clear(Wal *wal);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Wal, wal_clear)

static inline uint32_t big_endian(const uint8_t *bytes, int count)
{
	uint32_t value = 0;

	while (count--)
		value = value << 8 | *bytes++;
	return value;
}
