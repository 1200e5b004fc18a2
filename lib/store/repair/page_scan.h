// Finds the rows of a damaged SQLite file by looking at every page, with no need for the header,
// the schema or the trees (https://sqlite.org/fileformat2.html). SQLite's own recovery is not in
// the shared library, and needs the header. Nothing here writes to the file or trusts it.
#pragma once
#include "base/intern.h"
#include "store/file/modes.h"

#include <stdbool.h>

enum { MAX_ROW_NUMBERS = 13, MAX_ROW_BLOBS = 2 };

// A row that has its id as the first column, then numbers, then blobs.
typedef struct {
	int64_t id, numbers[MAX_ROW_NUMBERS];
	uint32_t blob_bytes[MAX_ROW_BLOBS];
	int number_count, blob_count;
	// The blobs begin with so many bytes at this place, and go on in a chain of pages.
	uint32_t page, offset, local_bytes, next_page;
	// If not 0, where in a damaged log an earlier version of its page is. It may have been
	// deleted.
	int64_t earlier_at;
} PageRow;

typedef struct Pages Pages;

// NULL if the file cannot be opened. is_wanted tells the rows that such a file should have.
Pages *pages_open(const char *path, bool (*is_wanted)(const PageRow *row));
void pages_close(Pages *pages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pages, pages_close)

// Whether there are such rows near the start.
bool pages_have_rows(const Pages *pages);
// All of them, as PageRow. Earlier versions of a row can be among them.
GArray *pages_find_rows(Pages *pages);
// The row's blobs, one after the other, with zeroes for what is missing. NULL once the rows have
// claimed far more bytes than the file has.
GBytes *pages_read_blobs(Pages *pages, const PageRow *row);
// When it was last written, in Unix time.
int64_t pages_modified_ns(const Pages *pages);
