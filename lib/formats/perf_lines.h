// The lines that `perf script` prints for a sample's code. Which columns they have depends on its
// options.
#pragma once
#include "formats/perf_header.h"

#define PERF_ADDRESS_WIDTH 16
#define PERF_MODIFIERS "ukhIGHpPSDWebRX"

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
bool perf_parse_frame(const char *text, PerfFrame *frame);
bool perf_parse_place(const char *line, PerfPlace *place);
// Without call chains, a sample's one frame ends its header.
bool perf_header_frame(const PerfHeader *header, PerfFrame *frame);
// The first column that is padded as the address of a sample's code is, or NULL.
const char *perf_find_address(const char *text);

// Of those after the frames: registers, branches, an instruction or a page's size.
bool perf_begins_later_column(Piece word);
bool perf_is_tracepoint(Piece event);
