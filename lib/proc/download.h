// One request to a debuginfod server. For a worker only: it blocks, changes the environment and
// gives up the process's privileges for good.
#pragma once
#include <errno.h>
#include <stdint.h>

#define DOWNLOAD_CUT_OFF ENODATA
#define DOWNLOAD_KEPT_USER EUSERS

typedef struct {
	const char *urls; // separated by spaces
	const char *build_id;
	uint64_t max_bytes;
	uint32_t max_seconds;
	int cancel_fd; // a pipe; closing its other end stops the download
} Download;

// Returns the debug file, which has no name on disk any more, or a negative errno.
int download_debug_file(const Download *download);
