// Copies all that can still be read of a damaged recording or history into a sound database.
// A chunk that is lost becomes one with empty blobs, so that readers can name the time.
#pragma once
#include "store/file/db.h"

// Whether the file has rows of ours, even if its header does not say so.
bool salvage_recognizes(const char *path);

// Leaves the file as it is. The target must be new, and gets its DamageReport here. chunks gets how
// many could be read, which may be none. Fails only if the target cannot be written.
bool salvage(const char *path, Db *target, size_t *chunks, GError **err);
// The same into a temporary file. NULL if nothing can be read.
Db *salvage_for_reading(const char *path, GError **err);
// Opens the file for reading, or such a copy if it is damaged.
Db *salvage_open(const char *path, GError **err);
