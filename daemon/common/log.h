// The program's version, and its log.
#pragma once
#include "base/version.h"
#include <glib.h>

// One line on standard error, after "dwell: ", with control characters escaped.
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
