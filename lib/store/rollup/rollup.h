// Shrinks a profile to a bounded number of rows, with the same totals. docs/internals/rollups.md
// says what is kept.
#pragma once
#include "model/profile.h"

// The source's idle waits must have been marked. It may consist of rollups itself. scale multiplies
// the rows that the result may have; 1 suits a minute.
Profile *rollup(const Profile *source, size_t scale);
