// The episodes that a daemon has found, as a file.
#pragma once
#include "base/error.h"
#include "incident/episode.h"

// Adds those of the file to episodes, all ended, and sets *since_ns to when watching began.
bool journal_read(const char *path, GArray *episodes, int64_t *since_ns, GError **err);
// Caller frees.
GKeyFile *journal_format(const GArray *episodes, int64_t since_ns);
