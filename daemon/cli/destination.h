// Where a command writes its result. It never takes the place of what the command reads, and an
// existing file is replaced only by a whole one.
#pragma once
#include "cli/options.h"

// Fails if path is the same file as one of inputs, or as a FILE that an option names, by whatever
// name or link. inputs is NULL-terminated. "-" is standard input there; as path, it or NULL is
// standard output.
bool destination_check(const char *path, const Options *options, const char *const *inputs,
		       GError **err);

// If is_private, only its owner can read the file afterwards.
bool destination_write(const char *path, GBytes *bytes, bool is_private, GError **err);
