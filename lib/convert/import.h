// Other tools' profiles, in any format of the table, told apart by their content.
#pragma once
#include "store/store.h"

// A recording, or any of those, for reading. It may be a pipe, or "-" for standard input.
// has_times, if not NULL, is cleared for a file that gives only totals.
Store *import_open(const char *path, bool *has_times, GError **err);

// name stands for the bytes in messages.
Profile *import_parse(GBytes *bytes, const char *name, GError **err);
