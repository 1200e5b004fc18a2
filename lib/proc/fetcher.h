// Debug files from debuginfod servers, fetched in the background and kept within a bound.
#pragma once
#include <glib.h>
#include <stdint.h>

typedef struct Fetcher Fetcher;

typedef struct {
	const char *urls; // separated by spaces; must outlive the fetcher
	uint64_t max_file_bytes, max_cache_bytes;
	uint32_t max_seconds; // for one file; a worker ends itself after two minutes
	// Called on the fetcher's thread for the first of a run of failures. A miss is none.
	void (*warn)(const char *build_id, const char *reason);
} FetcherOptions;

Fetcher *fetcher_new(FetcherOptions options);
// Stops a download that is under way.
void fetcher_free(Fetcher *fetcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fetcher, fetcher_free)

// Never waits. Returns a descriptor that the caller owns, or -1 after asking for the file.
int fetcher_open(Fetcher *fetcher, const char *build_id);
