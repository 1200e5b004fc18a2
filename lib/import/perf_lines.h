// The lines that `perf script` prints. Which columns they have depends on its options.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Part of a line.
typedef struct {
	const char *text;
	size_t length;
} Piece;

// COMM [PID/]TID [[CPU]] TIME: [PERIOD] [EVENT:] REST
typedef struct {
	Piece comm, event;
	uint32_t pid, tid; // 0 if absent
	uint16_t cpu;
	int64_t time_ns; // -1 if it is beyond any clock, as for --off-cpu
	bool has_period;
	uint64_t period;
	const char *rest;
} PerfHeader;

// ADDRESS [SYMBOL[+OFFSET]] [(FILE)]
typedef struct {
	uint64_t address;
	Piece symbol, module;
	bool is_inlined;
} PerfFrame;

// FILE:LINE, under the frame that it belongs to.
typedef struct {
	Piece file;
	uint32_t line; // 0 if unknown
	bool is_inlined;
} PerfPlace;

// Each says whether the text has that form.
bool perf_parse_header(const char *line, PerfHeader *header);
bool perf_parse_frame(const char *text, PerfFrame *frame);
bool perf_parse_place(const char *line, PerfPlace *place);
// Without call chains, a sample's one frame ends its header.
bool perf_header_frame(const PerfHeader *header, PerfFrame *frame);

bool perf_is_tracepoint(Piece event);
