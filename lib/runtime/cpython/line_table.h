#pragma once
#include "base/bytes.h"

// The line of the instruction at offset bytes into a code object, from its line table. 0 if it
// has none.
uint32_t python_line(int minor, Bytes table, uint32_t first_line, int64_t offset);
