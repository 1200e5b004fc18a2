// The line that begins a sample in the text of `perf script`. Any of its columns can be missing:
// COMM [PID/]TID [CPU] MISC DATE CLOCK TIME: PERIOD EVENT: REST
#pragma once
#include "formats/pieces.h"

#include <stdint.h>

#define PERF_COMM_BYTES 15
// Begins the REST of a line that is about something other than a sample.
#define PERF_RECORD_PREFIX "PERF_RECORD_"

enum {
	PERF_COMM = 1 << 0,
	PERF_TID = 1 << 1,
	PERF_TIME = 1 << 2,
	PERF_PERIOD = 1 << 3,
	PERF_EVENT = 1 << 4,
	PERF_CPU = 1 << 5,
	PERF_DATE = 1 << 6,
	PERF_ALL_COLUMNS = (1 << 7) - 1,
};

typedef struct {
	unsigned columns; // that it has
	Piece comm, event;
	uint32_t pid, tid; // 0 if absent
	uint16_t cpu;
	int64_t time_ns; // -1 if absent, or beyond any clock as for --off-cpu
	uint64_t period;
	const char *rest;
} PerfHeader;

// Says whether the line has a time, which tells its other columns apart.
bool perf_parse_header(const char *line, PerfHeader *header);
// Without a time, any text is a header, and a number may be the end of a thread's name. So this
// looks only for the given columns.
void perf_parse_timeless_header(const char *line, unsigned columns, PerfHeader *header);
// Where such a header's first address column begins, or NULL.
const char *perf_find_code(const char *line);
