// Parses a perf map or a jitdump file as it grows. Only workers use this.
#pragma once
#include "base/bytes.h"

#include <glib.h>

// A line, or a record up to the end of its name.
#define JIT_HEAD_BYTES 4096

typedef enum { JIT_PERF_MAP, JIT_DUMP, JIT_FORMATS } JitFormat;

// Plain data, which the daemon holds between two calls of a worker and does not look into. At the
// start of a file, all but format is zeroes.
typedef struct {
	uint32_t format;
	uint16_t has_header, is_broken;
	uint64_t skip; // the rest of a record that is of no use
	uint64_t partial_bytes;
	uint8_t partial[JIT_HEAD_BYTES]; // the start of a line or record whose end has not come
} JitParser;

// bytes are the next of the file, and may end anywhere. Appends changes for a CodeMap.
void jit_parse(JitParser *parser, Bytes bytes, GByteArray *changes);
