// CPython's tables from instructions to lines, of which 3.11 changed the form. Only workers use
// this.
#pragma once
#include "base/bytes.h"

#include <glib.h>

// An array of LineRow. Their ends count instructions in 3.10, and later bytes.
GArray *python_line_rows(uint32_t minor, Bytes table, uint32_t first_line);
