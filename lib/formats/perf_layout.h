// Which columns a text of `perf script` has. It does not say, so this compares its first samples.
#pragma once
#include "formats/perf_lines.h"

typedef struct {
	unsigned columns; // that all headers have; 0 for call chains alone
	bool has_chains;  // with their frames indented by a tab
} PerfLayout;

PerfLayout perf_layout_find(const char *text);

// Says whether the line begins a sample. is_between means that none is under way.
bool perf_layout_header(const PerfLayout *layout, const char *line, bool is_between,
			PerfHeader *header);
// Also for blank lines, and the source code that perf can print.
bool perf_is_comment(const PerfLayout *layout, const char *line);
// Whether it can be the columns that come after a call chain, such as registers.
bool perf_is_trailer(const char *line);
// By its first lines.
bool is_perf_script(const char *text);
