// How much of another tool's file is taken in. A few kilobytes can unpack to millions of frames, so
// each limit also keeps every later command within the memory that this process may use.
#pragma once
#include <stdint.h>

#define MAX_IMPORT_DEPTH 16384
// Leaves the store room to add weights and times.
#define MAX_IMPORT_TOTAL (1ULL << 56)
#define MAX_IMPORT_TIME_NS (1LL << 61)

typedef struct {
	uint64_t file_bytes;	// of a file, and again of what it unpacks to
	uint64_t decoded_bytes; // of a protobuf's messages
	uint64_t dict_bytes;
	uint64_t samples;
	uint64_t paths;	     // the nodes of the call tree
	uint64_t frames;     // in all distinct stacks, each written out
	uint64_t text_bytes; // of those frames' names
} ImportLimits;

// For the machine's memory, or less under `ulimit -v` or `ulimit -d`.
ImportLimits import_limits(void);
