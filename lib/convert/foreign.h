// Recognizes files that people take for profiles and dwell does not read, to say what to do
// instead.
#pragma once
#include "base/error.h"

// Fails for such a file. name stands for it in the message.
bool foreign_check(const char *name, const char *data, size_t size, GError **err);
// The error for a file in no format that dwell knows.
bool foreign_unknown(const char *name, GError **err);
