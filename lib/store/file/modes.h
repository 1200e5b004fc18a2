// The version of the file format, and the ways to open a file.
#pragma once

#define STORE_FORMAT 1

typedef enum {
	STORE_READ,
	STORE_RECORDING, // one plain file, which works on any file system
	STORE_HISTORY,	 // with a write-ahead log, so that others can read meanwhile
} StoreMode;

#define HISTORY_PAGE_BYTES 1024
#define RECORDING_PAGE_BYTES 4096
