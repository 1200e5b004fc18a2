// The files in a daemon's state directory. History is in the one with the highest number; the
// others were set aside, because they were damaged, replaced or of a later format.
#pragma once
#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

#define MAX_FILE_NUMBER 999

typedef struct {
	char *path;
	unsigned number; // of the file in use
	dev_t device;
	ino_t inode;
	int lock_fd, reserve_fd; // or -1
} HistoryFolder;

HistoryFolder *folder_new(const char *path);
void folder_free(HistoryFolder *folder);

// Caller frees.
char *folder_file(const HistoryFolder *folder, unsigned number);
// 0 if there is no file.
unsigned folder_latest(const HistoryFolder *folder);

// Makes the directory again if it is gone, and locks it if it is not the one it was.
bool folder_restore(HistoryFolder *folder, GError **err);
// Gives a finished file its name, for good.
bool folder_install(const HistoryFolder *folder, const char *partial, const char *path,
		    GError **err);

uint64_t folder_set_aside_bytes(const HistoryFolder *folder);
// Returns the path of the oldest, now removed, or NULL. Caller frees.
char *folder_remove_set_aside(const HistoryFolder *folder, bool keeps_later_formats);

// Holds up to so much room on the disk in a file without a name, unless it does already.
void folder_reserve(HistoryFolder *folder, uint64_t bytes);
void folder_release(HistoryFolder *folder);
