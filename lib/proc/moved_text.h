// Programs that have copied their code to anonymous memory at the same address, to get huge pages.
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	uint64_t start, end, offset;
} Range;

// before is the program's own mapping that precedes the anonymous code at start. Finds the offset
// in the program's file that this code is a copy of, if it is one.
bool find_moved_text(uint32_t tid, Range before, uint64_t start, uint64_t *offset);
