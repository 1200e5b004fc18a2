// Makes SQLite's writes fail, or the power.
#pragma once
#include <stdbool.h>

typedef enum {
	DISK_FULL_ONCE,
	DISK_FULL,   // until it is mended
	DISK_BROKEN, // likewise, with I/O errors, after writing half
	DISK_POWER,  // every file loses a random part of what was not synced, and takes no more
} Fault;

// The fault comes at that write, truncation or sync from now on, counted from 0.
void disk_fail(Fault fault, int step);
bool disk_has_failed(void);
void disk_mend(void);
